name: outline
description: >
  The text is the outline of a podcast episode, in Markdown or JSON. A point is one bullet or line under a segment's
  heading. A fact is a point that can be checked: it gives a figure, a date, a named event or a source. A segment is
  valid when it has at least one point. Assess what the outline says, not what a good writer could make of it.
context: [topic, language, style, audience, research]
dimensions:
  - name: content_boundaries
    description: >
      Whether each segment has ground of its own. A repeat is a point that says what an earlier point said, in any
      words. A segment is hollow when none of its points is a fact.
    anchors:
      1: Two or more repeats, or fewer than two valid segments.
      2: One repeat.
      3: No repeat, but two or more hollow segments.
      4: No repeat, and one hollow segment.
      5: No repeat and no hollow segment.
  - name: research_depth
    description: How much checkable material the hosts are given. Count a repeated fact once, and none that the research contradicts.
    anchors:
      1: No facts.
      2: Fewer than half of the segments have a fact.
      3: At least half of the segments have a fact, but not all.
      4: Every segment has a fact, with fewer than two a segment on average.
      5: Every segment has a fact, with two or more a segment on average.
  - name: citation_credibility
    description: >
      The share of facts whose link shows who published it. A redirect link, such as one with "grounding-api-redirect"
      in it, shows nothing unless its resolved link stands beside it. Do not try to verify the pages.
    anchors:
      1: No fact has such a link, or there are no facts.
      2: Some, but fewer than a third.
      3: At least a third, but fewer than two thirds.
      4: At least two thirds, but not all.
      5: Every fact has one.
  - name: structural_logic
    description: >
      Count three marks of a plan: the first segment says how the episode opens; the last says how it closes; no
      segment is empty or has a catch-all heading such as "Other".
    anchors:
      1: Fewer than three valid segments.
      2: Three or more valid segments, and none of the marks.
      3: Three or more valid segments, and one mark.
      4: Three or more valid segments, and two marks.
      5: Three or more valid segments, and all three marks.
  - name: audience_fit
    description: >
      Count the tailored points, which name the listeners, their situation or something for them to do. Count the
      placeholders, which give a host nothing to say, such as "Effects on society".
    anchors:
      1: Placeholders outnumber tailored points by two or more, or there are no points.
      2: Placeholders outnumber tailored points by one.
      3: As many of one as of the other, or none of either.
      4: Tailored points outnumber placeholders by one.
      5: Tailored points outnumber placeholders by two or more.
