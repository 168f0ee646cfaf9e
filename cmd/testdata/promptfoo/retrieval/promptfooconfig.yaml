description: Facts and retrieval, as a model grades them
prompts: ["{{text}}"]
providers: [echo]
defaultTest:
  options:
    provider: {text: "openai:gpt-4.1-mini", embedding: "openai:embedding:text-embedding-3-small"}
tests:
  - {description: factuality, vars: {text: [red blue, red, red blue pink, grey]}, assert: [{type: factuality, value: red blue}]}
  - {description: not-factuality, vars: {text: [red, grey]}, assert: [{type: not-factuality, value: red blue}]}
  - {description: a subset is not enough, vars: {text: [red blue, red]}, options: {factuality: {subset: 0}}, assert: [{type: factuality, value: red blue}]}
  - {description: a subset is worth half, vars: {text: [red blue, red]}, threshold: 0.6, options: {factuality: {subset: 0.5}}, assert: [{type: factuality, value: red blue}]}
  - {description: closedqa, vars: {text: [only red, grey]}, threshold: 0.9, assert: [{type: model-graded-closedqa, value: "Names: red blue."}]}
  - {description: not-closedqa, vars: {text: [red, grey]}, assert: [{type: not-model-graded-closedqa, value: "Names: red."}]}
  - {description: faithfulness, vars: {query: Which, context: red blue, text: [red blue, red grey, red grey pink]}, assert: [{type: context-faithfulness}]}
  - {description: not that faithful, vars: {query: Which, context: red blue, text: [red blue, red grey]}, assert: [{type: not-context-faithfulness, threshold: 0.9}]}
  - description: a context from the output
    vars: {query: Which, text: [red/red blue, grey/red blue]}
    options: {transform: "output.split('/')[0]"}
    assert: [{type: context-faithfulness, contextTransform: "[output.split('/')[1]]"}]
  - {description: recall, vars: {context: [red blue, red, grey], text: any}, assert: [{type: context-recall, value: red blue, threshold: 0.8}]}
  - {description: recall from the prompt, vars: {text: [red, grey]}, assert: [{type: context-recall, value: red blue}]}
  - {description: context-relevance, vars: {query: red, context: ["It is red. It is big.", "It is red. It is big. It is old."], text: any}, assert: [{type: context-relevance}]}
  - {description: answer-relevance, vars: {query: the cat sat, text: [the cat sat down, fuzzy quiz]}, assert: [{type: answer-relevance, threshold: 0.75}]}
