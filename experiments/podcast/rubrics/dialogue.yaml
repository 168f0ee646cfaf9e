name: dialogue
description: >
  The text is one segment of a podcast's dialogue, so it needs no greeting or farewell. Audio tags such as [laughs] are
  directions for the voice. Lengths are in English words: in another language, take what needs as long to say.
context: [topic, language, style, audience, hosts, research]
dimensions:
  - name: factual_grounding
    description: >
      A claim is a figure, date, study or event stated as true; an obvious joke is none. It is unsupported when the
      research does not hold it, however plausible it is. Rounding is fine. If no research block is given, count only
      the claims that you know to be false.
    anchors:
      1: Two or more unsupported claims.
      2: One unsupported claim.
      3: No unsupported claim, and no research fact used.
      4: No unsupported claim, and one research fact used.
      5: No unsupported claim, and two or more research facts used.
  - name: naturalness
    description: >
      Count the lapses: a turn that only agrees or marvels, a speech of more than 50 words, or an idiom translated
      word for word from another language.
    anchors:
      1: Four or more lapses, or the text is not a dialogue.
      2: Three lapses.
      3: Two lapses.
      4: One lapse.
      5: No lapse.
  - name: host_balance
    description: The share of the words that the quieter of the two main speakers has.
    anchors:
      1: Under 10%, or only one person speaks.
      2: At least 10%, but under 20%.
      3: At least 20%, but under 30%.
      4: At least 30%, but under 40%.
      5: 40% or more.
  - name: interplay
    description: >
      Count four marks of a conversation: a question gets an answer; a turn takes up a word or image from the turn
      before; the speaker changes at least three times; a host reacts audibly, with an audio tag or an exclamation.
    anchors:
      1: None of the marks.
      2: One mark.
      3: Two marks.
      4: Three marks.
      5: All four marks.
  - name: speakability
    description: Count the sentences that are hard to read aloud, with more than 25 words, more than two figures, or a link.
    anchors:
      1: Four or more, or the text is not a dialogue.
      2: Three.
      3: Two.
      4: One.
      5: None.
