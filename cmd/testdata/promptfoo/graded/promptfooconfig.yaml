description: Assertions that a model grades
prompts: ["{{text}}"]
providers: [echo]
defaultTest:
  options:
    provider: {text: "openai:gpt-4.1-mini", embedding: "openai:embedding:text-embedding-3-small"}
tests:
  - {description: rubric, vars: {text: [red and blue, only green]}, assert: [{type: llm-rubric, value: "Names: red blue."}]}
  - {description: half is a pass, vars: {text: only red}, assert: [{type: llm-rubric, value: "Names: red blue."}]}
  - {description: but under the threshold, vars: {text: only red}, assert: [{type: llm-rubric, value: "Names: red blue.", threshold: 0.8}]}
  - {description: the judge says no, vars: {text: only red}, assert: [{type: llm-rubric, value: "Names: red blue pink grey.", threshold: 0.2}]}
  - {description: not-llm-rubric, vars: {text: [red, green]}, assert: [{type: not-llm-rubric, value: "Names: red."}]}
  - {description: a rubric with vars, vars: {text: red, colour: [red, blue]}, assert: [{type: llm-rubric, value: "Names: {{colour}}."}]}
  - {description: its own grader, vars: {text: only red}, assert: [{type: llm-rubric, value: "Names: red blue.", provider: "openai:chat:strict"}]}
  - description: a grade counts towards the threshold
    vars: {text: [only red, red and blue]}
    threshold: 0.8
    assert: [{type: llm-rubric, value: "Names: red blue."}, {type: contains, value: red}]
  - {description: similar, vars: {text: [the cat sat down, fuzzy quiz]}, assert: [{type: similar, value: the cat sat}]}
  - {description: not that similar, vars: {text: the cat sat down}, assert: [{type: similar, value: the cat sat, threshold: 0.99}]}
  - {description: similar to one of a list, vars: {text: fuzzy quiz}, assert: [{type: similar, value: [the cat sat, fuzzy quizzes]}]}
  - {description: not-similar, vars: {text: [the cat sat down, fuzzy quiz]}, assert: [{type: not-similar, value: the cat sat}]}
