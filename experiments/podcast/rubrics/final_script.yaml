name: final_script
description: >
  The text is the whole script of a podcast episode, as it would go to speech synthesis. Audio tags such as [laughs]
  are directions for the voice. A filler turn only agrees or marvels ("Right, so interesting"); a short answer to a
  question is not filler.
context: [topic, language, style, audience, hosts, research]
dimensions:
  - name: publishability
    description: >
      Count the kinds of fault for which an editor would hold the episode back, each kind once: a figure or claim that
      the research, if given, does not hold; three or more filler turns; segments that open with the same words; the
      default hosts Alex and Maya in an episode that is not in English; a link that would be read aloud; idioms
      translated word for word.
    anchors:
      1: Three or more kinds, or the text is not a script.
      2: Two kinds.
      3: One kind.
      4: None, but there is a filler turn or a repeated sentence to cut.
      5: None, and nothing to cut.
  - name: segment_variety
    description: >
      Count the echoes: a segment that opens with the same words as an earlier one, or a sentence that says again what
      an earlier one said. Leave filler turns out of this count.
    anchors:
      1: Four or more echoes, or the text is not a script.
      2: Three echoes.
      3: Two echoes.
      4: One echo.
      5: No echo.
  - name: economy
    description: The share of turns that are filler.
    anchors:
      1: 30% or more, or the text is not a script.
      2: At least 20%, but under 30%.
      3: At least 10%, but under 20%.
      4: Some, but under 10%.
      5: None.
  - name: host_balance
    description: The share of the words that the quieter of the two main speakers has.
    anchors:
      1: Under 10%, or only one person speaks.
      2: At least 10%, but under 20%.
      3: At least 20%, but under 30%.
      4: At least 30%, but under 40%.
      5: 40% or more.
  - name: delivery
    description: The share of turns that carry an audio tag. A few bring a voice to life; many wear it out.
    anchors:
      1: No turn has one.
      2: Some, but under 5%; or more than 75%.
      3: At least 5% but under 10%; or more than 50%, up to 75%.
      4: At least 10% but under 15%; or more than 35%, up to 50%.
      5: From 15% to 35%.
