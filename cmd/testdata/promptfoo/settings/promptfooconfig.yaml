description: Tools, formats and sampling
prompts: ["{{ask}}"]
providers:
  - id: openai:gpt-4.1-mini
    config: {temperature: 0.5, max_tokens: 300, top_p: 0.9, seed: 7, stop: [END], presence_penalty: 0.1, frequency_penalty: 0.2, tools: file://tools.yaml, tool_choice: auto}
  - id: openai:chat:gpt-4.1
    config: {temperature: 0, max_tokens: 300, response_format: file://format.json, passthrough: {logit_bias: {"1": 2}}}
  - id: openai:responses:gpt-4.1
    config: {temperature: 0, max_output_tokens: 300, store: false, instructions: Be brief., response_format: file://format.json}
  - id: openai:gpt-5-mini
    config: {max_completion_tokens: 300, reasoning_effort: low, verbosity: low}
  - id: openai:chat:other
    config: {temperature: 0, max_tokens: 300, apiBaseUrl: "http://127.0.0.1:9/v1", apiKeyEnvar: APP_TOKEN}
defaultTest:
  options: {user: tester}
tests:
  - {description: a valid call, vars: {ask: 'call:get_weather{"city":"Oslo"}'}, assert: [{type: is-valid-openai-tools-call}]}
  - {description: wrong arguments, vars: {ask: 'call:get_weather{"city":3}'}, assert: [{type: is-valid-openai-tools-call}]}
  - {description: an unknown tool, vars: {ask: 'call:get_time{}'}, assert: [{type: not-is-valid-openai-tools-call}]}
  - {description: no call, vars: {ask: hello}, assert: [{type: is-valid-openai-tools-call}]}
  - {description: no function call, vars: {ask: 'call:get_weather{"city":"Rome"}'}, assert: [{type: is-valid-function-call}]}
  - {description: calls as a list, vars: {ask: 'only call:get_weather{"city":"Oslo"}'}, assert: [{type: javascript, value: "output[0]?.function?.name === 'get_weather'"}]}
  - {description: calls beside a text, vars: {ask: 'call:get_weather{"city":"Bern"}'}, assert: [{type: javascript, value: "output.tool_calls?.length === 1"}]}
  - {description: the names, vars: {ask: 'only call:get_weather{"city":"Graz"}'}, assert: [{type: tool-call-f1, value: [get_weather]}]}
  - {description: a schema gives an object, vars: {ask: 'only {"city": "Oslo"}'}, assert: [{type: javascript, value: "output.city === 'Oslo'"}]}
  - {description: and no schema a text, vars: {ask: 'only {"city": "Rome"}'}, assert: [{type: contains, value: '"city": "Rome"'}]}
