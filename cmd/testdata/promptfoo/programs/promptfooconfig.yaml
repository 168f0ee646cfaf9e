description: Programs as providers
prompts: ["Say {{word}}"]
providers:
  - {id: "file://app.py", config: {greeting: "{{env.GREETING}}", facts: file://facts.json}}
  - {id: "python:app.py:shout", config: {greeting: hello}}
  - {id: "file://app.mjs", label: a class, config: {greeting: hello}}
  - file://app.cjs
  - {id: "exec: python3 cli.py --quietly", config: {greeting: hello}}
tests:
  - {description: the prompt, vars: {word: 'a "b" $(c); --d'}, assert: [{type: contains, value: 'Say a "b" $(c); --d'}]}
  - {description: the config, vars: {word: one}, assert: [{type: contains, value: hello}]}
  - {description: a file in the config, vars: {word: two}, assert: [{type: contains, value: Oslo}]}
  - {description: the context, vars: {word: three, extra: kept}, metadata: {tier: gold}, assert: [{type: contains-all, value: [kept, gold]}]}
  - {description: an object, vars: {word: object}, assert: [{type: javascript, value: output.n === 1}]}
  - {description: an object as text, vars: {word: object}, assert: [{type: contains, value: '"n":1'}]}
  - {description: a text of JSON, vars: {word: text}, assert: [{type: javascript, value: JSON.parse(output).n === 1}]}
  - {description: metadata, vars: {word: four}, assert: [{type: javascript, value: "context.providerResponse.metadata?.route === 'fast'"}]}
  - {description: tokens, vars: {word: five}, assert: [{type: javascript, value: "context.providerResponse.tokenUsage?.prompt === 7"}]}
  - {description: the cost, vars: {word: six}, assert: [{type: javascript, value: "context.providerResponse.cost === 0.25"}]}
  - {description: an error, vars: {word: error}, assert: [{type: not-contains, value: absent}]}
  - {description: an exception, vars: {word: throw}, assert: [{type: not-contains, value: absent}]}
  - {description: a program grades, vars: {word: seven}, assert: [{type: llm-rubric, value: hello, provider: "file://app.py:grade"}]}
