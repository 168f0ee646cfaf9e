description: Tests for some targets only, and settings that promptfoo ignores
env: {TONE: dry}
prompts:
  - {label: "ask:short", raw: "Say {{word}}{{absent}}."}
  - {label: "ask:long", raw: "Please say {{word}}."}
  - {label: count, raw: "Count to {{number}}."}
providers:
  - {id: "openai:chat", label: model, config: {model: gpt-4.1-mini, temperature: 0, max_tokens: 200, top_k: 4, colour: blue, user: "{{env.TONE}}"}}
  - {id: echo, label: mirror}
defaultTest:
  prompts: [ask]
tests:
  - description: the default prompts
    vars: {word: tea}
    assert: [{type: contains, value: Say tea., name: ignored}]
  - description: one prompt
    prompts: [count]
    vars: {number: three}
    assert: [{type: contains, value: three, threshold: 2}]
    expected: a note
  - description: one provider
    providers: ["openai:*"]
    vars: {word: jam}
    assert: [{type: finish-reason, value: stop}]
  - description: one of each
    providers: [mirror]
    prompts: ["ask:l*"]
    vars: {word: rye}
    assert: [{type: starts-with, value: Say}]
  - description: a prefix and a suffix
    vars: {word: oat}
    options: {prefix: "Now {{word}}: ", suffix: " Thanks."}
    assert: [{type: contains, value: "Now oat: Say oat. Thanks."}]
  - description: no assertion
    vars: {word: fig}
