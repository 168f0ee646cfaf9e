name: answer
description: >
  The text is an answer to a task that you are not shown. Assess it as it stands, in its own language. A short answer
  can earn every top level. To judge whether an answer is right, use a rubric that has the task as context.
dimensions:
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
