description: Words shared with a reference, each against a ladder of thresholds.
prompts: ["{{said}}"]
providers: [echo]
scenarios:
  - config:
      - vars: {said: "The cat sat on the mat.", meant: "the cat sat on the mat"}
      - vars: {said: "The cat is on the mat", meant: "A cat sat on the mat today"}
      - vars: {said: "Paris", meant: "Paris, of course."}
      - vars: {said: "It doesn't cost $1,200.50; it's \"free\" (mostly)... Really?", meant: "It does not cost 1,200.50: it is free, really!"}
      - vars: {said: "I cannot go, Ann's dogs' bowls are empty.", meant: "i can not go , the dogs ' bowls are empty ."}
      - vars: {said: "one two three four five six seven eight", meant: "one two three four"}
      - vars: {said: "Nothing alike", meant: "the cat sat"}
      - vars: {said: "Das Café öffnet um 9:30 -- früh. Komm bald.", meant: "das café öffnet früh, um 9:30."}
    tests:
      - {description: bleu 0.001, assert: [{type: bleu, value: "{{meant}}", threshold: 0.001}]}
      - {description: bleu 0.3, assert: [{type: bleu, value: "{{meant}}", threshold: 0.3}]}
      - {description: bleu default, assert: [{type: bleu, value: "{{meant}}"}]}
      - {description: gleu 0.2, assert: [{type: gleu, value: "{{meant}}", threshold: 0.2}]}
      - {description: gleu 0.4, assert: [{type: gleu, value: "{{meant}}", threshold: 0.4}]}
      - {description: gleu default, assert: [{type: gleu, value: "{{meant}}"}]}
      - {description: rouge-n 0.35, assert: [{type: rouge-n, value: "{{meant}}", threshold: 0.35}]}
      - {description: rouge-n 0.45, assert: [{type: rouge-n, value: "{{meant}}", threshold: 0.45}]}
      - {description: rouge-n 0.55, assert: [{type: rouge-n, value: "{{meant}}", threshold: 0.55}]}
      - {description: rouge-n 0.65, assert: [{type: rouge-n, value: "{{meant}}", threshold: 0.65}]}
      - {description: rouge-n default, assert: [{type: rouge-n, value: "{{meant}}"}]}
      - {description: rouge-n 0.9, assert: [{type: rouge-n, value: "{{meant}}", threshold: 0.9}]}
      - {description: two references, assert: [{type: bleu, value: ["{{meant}}", the cat is on the mat now]}]}
      - {description: a negated score in a mean, threshold: 0.6, assert: [{type: not-gleu, value: "{{meant}}"}]}
