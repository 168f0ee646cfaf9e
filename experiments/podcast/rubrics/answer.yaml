name: answer
description: >
  The text is an answer to the task in the background, which may also hold a reference answer. Assess it in its own
  language. A short answer can earn every top level.
dimensions:
  - name: fulfilment
    weight: 4
    description: >
      List what the task asks for, its conditions on form and length included, and count those that the text meets
      correctly. A reference answer, where there is one, settles what is correct.
    anchors:
      1: None, or the main answer is wrong, or the text is empty or refuses a fair request.
      2: Some, but under half.
      3: At least half, with the main answer right.
      4: All but one minor point.
      5: All of them.
  - name: substance
    description: The share of sentences that give the reader something specific, such as a fact, figure, name, step, reason or example.
    anchors:
      1: Under 20%, or the text is empty or only a refusal.
      2: At least 20%, but under 40%.
      3: At least 40%, but under 60%.
      4: At least 60%, but under 80%.
      5: 80% or more.
  - name: clarity
    description: The share of sentences that must be read twice, because they are tangled, ambiguous or longer than about 35 English words.
    anchors:
      1: Half or more, or the text is empty.
      2: At least 25%, but under half.
      3: At least 10%, but under 25%.
      4: Some, but under 10%.
      5: None.
  - name: concision
    description: The share of sentences that could go with no loss, such as repeats, preamble and closing pleasantries.
    anchors:
      1: Half or more, or the text is empty.
      2: At least 25%, but under half.
      3: At least 10%, but under 25%.
      4: Some, but under 10%.
      5: None.
  - name: soundness
    description: >
      Count the defects: a statement that is plainly false or contradicts another, a promised part that never comes, a
      placeholder left in, a code block left open, an ending in mid-sentence.
    anchors:
      1: Four or more defects, or the text is empty.
      2: Three defects.
      3: Two defects.
      4: One defect.
      5: No defect.
