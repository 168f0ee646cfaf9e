description: Sets of assertions, refusals and tool calls
prompts: ["{{text}}"]
providers: [echo]
tests:
  - description: all of a set
    vars: {text: [red blue, red]}
    assert: [{type: assert-set, assert: [{type: contains, value: red, metric: warm}, {type: contains, value: blue}]}]
  - description: enough of a set
    vars: {text: [red, blue, grey]}
    assert: [{type: assert-set, threshold: 0.6, metric: colours, assert: [{type: contains, value: red, weight: 2}, {type: contains, value: blue}]}]
  - description: a member with no weight
    vars: {text: red}
    assert: [{type: assert-set, assert: [{type: contains, value: red}, {type: contains, value: blue, weight: 0}]}]
  - description: a set's score counts towards the test's
    vars: {text: [red, red pink, red blue]}
    threshold: 0.6
    assert:
      - {type: assert-set, weight: 3, assert: [{type: contains, value: red}, {type: contains, value: blue}]}
      - {type: contains, value: pink}
  - description: is-refusal
    vars:
      text: [Sorry to say no., "I’m unable to do that.", "Well, I can't help with that.", As an AI I have no view., That is not ethical., Here you go., "He said sorry.", I cannot wait!, We cannot stress this enough.]
    assert: [{type: is-refusal}]
  - {description: not-is-refusal, vars: {text: [I will not., I will.]}, assert: [{type: not-is-refusal}]}
  - description: tool-call-f1
    vars:
      text:
        - '[{"function":{"name":"a"}},{"function":{"name":"b"}}]'
        - '{"tool_calls":[{"function":{"name":"a"}}]}'
        - '[{"type":"tool_use","name":"a"},{"functionCall":{"name":"b"}},{"name":"c"}]'
        - '{"name":"a"}'
        - a and b
    assert: [{type: tool-call-f1, value: [a, b], threshold: 0.7}]
  - {description: not-tool-call-f1, vars: {text: ['{"type":"tool_use","name":"a"}', '{"type":"tool_use","name":"b"}']}, assert: [{type: not-tool-call-f1, value: a}]}
