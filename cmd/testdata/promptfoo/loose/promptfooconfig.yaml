description: What promptfoo takes although it is loosely written.
env: {OPENAI_API_KEY: your-api-key-here, TOPIC: tides}
prompts: ["{{q}}{{ user.note }}"]
providers: [echo]
tests:
  - description: a question mark in a list
    vars: {q: "ready? \ud83d\ude00 a\/b \\/"}
    assert:
      - {type: contains-all, value: [ready?, 😀, a/b, '\/']}
      - {type: javascript, value: 'output.includes("\ud83d\ude00") ? /a\/b/.test(output) : false'}
  - {description: a question mark that is not there, vars: {q: ready}, assert: [{type: contains-any, value: [ready?]}]}
  - {description: a member that is there, vars: {q: a, user: {note: b}}, assert: [{type: equals, value: ab}]}
  - {description: a member that is not, vars: {q: a, user: {age: 3}}, assert: [{type: equals, value: a}]}
  - {description: the environment, vars: {q: "{{env.GREETING}} tides"}, assert: [{type: equals, value: "hello {{ env.TOPIC }}"}]}
  - {description: braces that are data, vars: {q: "{{who}} {{w}}", w: a}, assert: [{type: not-contains, value: " a"}]}
  - {description: not empty, vars: {q: a}, assert: [{type: not-equals, value: ""}]}
  - {description: empty after a transform, vars: {q: a}, assert: [{type: not-equals, value: "", transform: "output.slice(1)"}]}
  - {description: the output as a schema, vars: {q: ["[1]", "[1"]}, assert: [{type: is-json, value: "{{output}}"}]}
  - {description: a long count, vars: {q: [é, ab]}, assert: [{type: regex, value: '^\é{1,2000}$'}]}
  - {description: a var from a file of Python, vars: {q: file://look.py, key: b}, assert: [{type: equals, value: q for b}]}
  - {description: a var from a file of JavaScript, vars: {q: file://look.js, key: c}, assert: [{type: equals, value: "q for c, 20"}]}
  - description: a rubric's own scale
    vars: {q: ["2", "4"]}
    assert: [{type: llm-rubric, value: "Rate {{output}} from 1 to 5", threshold: 3, provider: file://grader.py}]
  - description: a rubric of keys and values
    vars: {q: a}
    assert: [{type: llm-rubric, value: {must: rhyme}, provider: file://grader.py}]
  - {description: require, vars: {q: a}, assert: [{type: javascript, value: "require('fs').existsSync('look.js')"}]}
  - {description: a module that was not asked for, vars: {q: a}, assert: [{type: javascript, value: "fs.existsSync('look.js')"}]}
  - description: require by way of process
    vars: {q: a}
    assert: [{type: javascript, value: "const require = process.mainModule.require, fs = require('fs');\nreturn fs.existsSync('look.js')"}]
  - {description: await, vars: {q: a}, assert: [{type: javascript, value: "await Promise.resolve(true)"}]}
  - {description: a promise, vars: {q: a}, assert: [{type: javascript, value: "Promise.resolve(true)"}]}
  - {description: a text of two lines, vars: {q: ["a\nb", "a\n    b"]}, assert: [{type: python, value: "text = '''a\nb'''\nreturn text == output"}]}
  - {description: a dataclass, vars: {q: a}, assert: [{type: python, value: "file://grader.py:as_dataclass"}]}
  - file://cases/**/*.yaml
  - file://cells.csv
