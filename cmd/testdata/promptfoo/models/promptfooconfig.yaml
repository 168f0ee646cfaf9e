description: Providers, their settings, chats, cost and latency
prompts:
  - {raw: "Say {{word}}", label: plain}
  - {id: file://chat.json, label: chat}
providers:
  - openai:gpt-4.1-mini
  - id: openai:chat:gpt-4.1
    label: warm
    config: {temperature: 0.7, max_tokens: 50, apiBaseUrl: "http://127.0.0.1:9/v1"}
tests:
  - {description: the word, vars: {word: 'a "quoted" word'}, assert: [{type: contains, value: '"quoted"'}]}
  - {description: the system prompt, vars: {word: one}, assert: [{type: contains, value: Be brief}]}
  - {description: the model, vars: {word: two}, assert: [{type: contains, value: gpt-4.1-mini}]}
  - {description: the settings, vars: {word: three}, assert: [{type: contains-all, value: [temperature 0.7, limit 50]}]}
  - {description: cost, vars: {word: four}, assert: [{type: cost, threshold: 0.001}]}
  - {description: quick, vars: {word: five}, assert: [{type: latency, threshold: 60000}]}
  - {description: slow, vars: {word: slowly}, assert: [{type: latency, threshold: 20}]}
