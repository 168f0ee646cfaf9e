description: Transforms, for two prompts and two models
prompts:
  - "{{text}}"
  - "{% if loud %}{{text | upper}}{% else %}{{text}}{% endif %}{% for tag in extra.tags %} #{{tag}}{% endfor %}"
providers:
  - {id: "openai:chat:gpt-4.1-mini", transform: "output.split('\\n').pop()", config: {showThinking: false}}
  - echo
defaultTest:
  vars: {loud: false, extra: {tags: []}}
  options: {transform: "output.replace('Answer: ', '')"}
tests:
  - {description: the default, vars: {text: ["Answer: red", "Reply: red"]}, assert: [{type: equals, value: red}]}
  - {description: a condition, vars: {text: red, loud: true}, assert: [{type: equals, value: red}]}
  - {description: a loop, vars: {text: red, extra: {tags: [a, b]}}, assert: [{type: javascript, value: "context.prompt.endsWith('#a #b')"}]}
  - {description: the test's replaces it, vars: {text: "Answer: red"}, options: {transform: output.toUpperCase()}, assert: [{type: equals, value: "ANSWER: RED"}]}
  - description: an assertion's comes last
    vars: {text: "Answer: red"}
    assert: [{type: equals, value: der, transform: "[...output].reverse().join('')"}, {type: equals, value: red}]
  - description: to an object
    vars: {text: [ab, abc]}
    options: {transform: "({n: output.length, list: ['é']})"}
    assert:
      - {type: javascript, value: output.n === 2}
      - {type: python, value: "output['list'] == ['é']"}
      - {type: contains, value: '"list":["é"]'}
      - {type: is-json}
      - {type: equals, value: é, transform: "output.list[0]"}
  - {description: to a number, vars: {text: [abc, ab]}, options: {transform: output.length}, assert: [{type: equals, value: "3"}]}
  - {description: to no text, vars: {text: red}, options: {transform: "''"}, assert: [{type: not-contains, value: red}]}
  - description: a body with the context
    vars: {text: red, suffix: dish}
    options:
      transform: |
        const { suffix } = context.vars;
        return output + suffix;
    assert: [{type: equals, value: reddish}]
  - {description: a JavaScript file, vars: {text: red}, options: {transform: "file://twice.js"}, assert: [{type: equals, value: redred}]}
  - {description: a Python file, vars: {text: red}, options: {postprocess: "'unused'", transform: "file://shape.py"}, assert: [{type: equals, value: Red}]}
  - {description: a Python file by name, vars: {text: red}, assert: [{type: javascript, value: output.length === 2, transform: "file://shape.py:pair"}]}
  - {description: it throws, vars: {text: red}, options: {transform: JSON.parse(output)}, assert: [{type: not-contains, value: blue}]}
  - {description: it returns nothing, vars: {text: red}, assert: [{type: not-contains, value: blue, transform: output.lacking}]}
