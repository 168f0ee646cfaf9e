description: Chats, and prompts that functions make
version: 1
prompts:
  - file://examples.yaml
  - "{{input}}"
  - file://make.js
  - file://make.py:chat
  - file://make.py
  - {raw: "Say {{word}}", config: {top_p: 0.5}}
  - file://loop.yaml
  - exec:say.sh politely
  - file://say.sh
providers:
  - openai:gpt-4.1-mini: {config: {showThinking: true, temperature: 0, max_tokens: 300}}
assertionTemplates:
  brief: {type: contains, value: Be brief}
defaultTest:
  vars: {input: plain, turns: '["first", "second"]'}
tests:
  - {description: the word, vars: {word: 'a "b"'}, assert: [{type: contains, value: 'a "b"'}]}
  - {description: the system prompt, vars: {word: one}, assert: [{$ref: "#/assertionTemplates/brief"}]}
  - {description: the prompt as made, vars: {word: two}, assert: [{type: javascript, value: "context.prompt.includes('Made two')"}]}
  - description: a var that is a chat
    vars: {word: three, input: '[{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}, {"role": "user", "content": "last"}]'}
    assert: [{type: regex, value: "\nlast$"}]
  - {description: an empty input, vars: {word: five, input: ""}, assert: [{type: not-contains, value: five}]}
  - description: a prompt for the grader
    vars: {word: four}
    options:
      provider: {id: "openai:gpt-4.1", config: {max_tokens: 300}}
      rubricPrompt: [{role: user, content: "<Output>{{output}}</Output> <Rubric>{{rubric}}</Rubric>"}]
    assert: [{type: llm-rubric, value: "Names: four Made.", threshold: 0.75}]
