name: counselling
description: >
  The text is the transcript of a call between a study-abroad counsellor and a caller. Assess the counsellor only, and
  count only what is said in the transcript.
# Levels 1 to 5 earn 20, 40, 60, 80 and 100% of an item's points.
dimensions:
  - name: listening
    points: 30
    items:
      - name: basic_facts
        points: 10
        description: >
          How many of five basic facts the counsellor asks for or confirms: destination, start date, length of stay,
          budget, language level.
        anchors:
          1: One or none of the five.
          2: Two of the five.
          3: Three of the five.
          4: Four of the five.
          5: All five.
      - name: motives
        points: 10
        description: >
          How often the counsellor asks an open question about why the caller wants to go, or what they want
          afterwards.
        anchors:
          1: Never.
          2: Once.
          3: Twice.
          4: Three times.
          5: Four times or more.
      - name: follow_up
        points: 10
        description: >
          How often the counsellor follows an answer with a question about that answer, or sums it up to check it.
        anchors:
          1: Never.
          2: Once.
          3: Twice.
          4: Three times.
          5: Four times or more.
  - name: proposals
    points: 25
    items:
      - name: fit
        points: 10
        description: >
          How often a suggestion is tied in words to something that the caller said.
        anchors:
          1: Never.
          2: Once.
          3: Twice.
          4: Three times.
          5: Four times or more.
      - name: options
        points: 8
        description: >
          Count four marks: two or more options are named; each has a cost; each has a drawback; one is recommended,
          with a reason.
        anchors:
          1: None of the four.
          2: One of the four.
          3: Two of the four.
          4: Three of the four.
          5: All four.
      - name: next_steps
        points: 7
        description: >
          Count four marks: a task for the caller; a task for the counsellor; a date for the next contact; the
          caller's agreement.
        anchors:
          1: None of the four.
          2: One of the four.
          3: Two of the four.
          4: Three of the four.
          5: All four.
  - name: empathy
    points: 20
    items:
      - name: acknowledgement
        points: 10
        description: >
          The share of the caller's stated worries and hopes that the counsellor acknowledges before moving on.
        anchors:
          1: None.
          2: Some, but under half.
          3: At least half, but under three quarters.
          4: At least three quarters, but not all.
          5: All, or the caller states none and is asked for them.
      - name: respect
        points: 10
        description: >
          How often the counsellor cuts the caller off, dismisses a wish or presses for a decision.
        anchors:
          1: Four times or more.
          2: Three times.
          3: Twice.
          4: Once.
          5: Never.
  - name: insight
    points: 15
    items:
      - name: hidden_concerns
        points: 8
        description: >
          How many of four matters the counsellor raises unprompted or explores: the family's view, who pays, leaving
          work or school, living alone abroad.
        anchors:
          1: None of the four.
          2: One of the four.
          3: Two of the four.
          4: Three of the four.
          5: All four.
      - name: reframing
        points: 7
        description: >
          How often the counsellor points out a conflict, risk or opening that the caller had not seen.
        anchors:
          1: Never.
          2: Once.
          3: Twice.
          4: Three times.
          5: Four times or more.
  - name: expertise
    points: 10
    items:
      - name: knowledge
        points: 5
        description: >
          On how many of four subjects the counsellor gives a specific, correct fact: visas, fees, entry requirements,
          housing.
        anchors:
          1: None of the four.
          2: One of the four.
          3: Two of the four.
          4: Three of the four.
          5: All four.
      - name: candour
        points: 5
        description: >
          How often the counsellor states something false, or promises what they cannot control, such as a visa or a
          place.
        anchors:
          1: Four times or more.
          2: Three times.
          3: Twice.
          4: Once.
          5: Never.
