description: JavaScript assertions, and keys that change no result
outputPath: out.json
sharing: false
tags: {team: docs}
evaluateOptions: {maxConcurrency: 2, showProgressBar: false, cache: false}
commandLineOptions: {verbose: false}
prompts: ["{{text}}"]
providers: [{id: echo, label: mirror}]
tests:
  - {description: an expression, vars: {text: [red, green]}, assert: [{type: javascript, value: "output.includes('red');"}]}
  - {description: not an expression, vars: {text: [red, green]}, assert: [{type: not-javascript, value: "output.includes('red')"}]}
  - {description: declarations first, vars: {text: ["a;b", ab]}, assert: [{type: javascript, value: "const n = output.split(';').length; n > 1 && output.includes(`;`)"}]}
  - description: a body
    vars: {text: [one two three, one]}
    assert:
      - type: javascript
        value: |
          console.log('{"value": true}');
          const words = output.split(' ');
          return words.length > 2;
  - description: a body that returns nothing
    vars: {text: red}
    assert:
      - type: javascript
        value: |
          const yes = true;
          yes;
  - description: one line in a block
    vars: {text: red}
    assert:
      - type: javascript
        value: |
          output === 'red'
  - {description: return on one line, vars: {text: red}, assert: [{type: javascript, value: return true}]}
  - {description: a number, vars: {text: ["0", "0.1", "7", "-1", x]}, assert: [{type: javascript, value: Number(output)}]}
  - {description: not a number, vars: {text: ["0", "0.1", x]}, assert: [{type: not-javascript, value: Number(output)}]}
  - {description: a number and a threshold, vars: {text: [ab, abc, abcd]}, assert: [{type: javascript, value: output.length, threshold: 3}]}
  - {description: an object, vars: {text: [red, green]}, assert: [{type: javascript, value: "({pass: output === 'red', score: 0.2, reason: 'r'})", threshold: 0.9}]}
  - {description: not an object, vars: {text: [red, green]}, assert: [{type: not-javascript, value: "({pass: output === 'red', score: 0.2, reason: 'r'})"}]}
  - {description: half an object, vars: {text: ['{"pass":true}', '{"pass":true,"score":1}', '"yes"', "null", "[1]"]}, assert: [{type: javascript, value: JSON.parse(output)}]}
  - {description: it throws, vars: {text: prose}, assert: [{type: javascript, value: JSON.parse(output).ok}]}
  - {description: it throws under not, vars: {text: prose}, assert: [{type: not-javascript, value: JSON.parse(output).ok}]}
  - {description: a wrong type under not, vars: {text: prose}, assert: [{type: not-javascript, value: output}]}
  - {description: a promise, vars: {text: [red, green]}, assert: [{type: javascript, value: "Promise.resolve(output === 'red')"}]}
  - {description: a var in the source, vars: {text: red, want: [red, blue, "it's"]}, assert: [{type: javascript, value: "output === '{{want}}'"}]}
  - {description: output that looks like code, vars: {text: "'); process.exit(0); ('"}, assert: [{type: javascript, value: output.length === 23}]}
  - {description: vars keep their types, vars: {text: red, n: 3, flag: false, o: {k: [1]}}, assert: [{type: javascript, value: "context.vars.n === 3 && context.vars.flag === false && context.vars.o.k[0] === 1"}]}
  - description: the rest of the context
    vars: {text: red}
    metadata: {team: blue}
    assert:
      - {type: javascript, value: "context.prompt === 'red' && context.providerResponse.output === 'red'"}
      - {type: javascript, value: "context.test.metadata.team === 'blue' && context.test.vars.text === 'red' && context.test.assert.length === 4"}
      - {type: javascript, value: "context.provider.id() === 'echo' && context.provider.label === 'mirror' && context.config === undefined"}
      - {type: javascript, value: "process.mainModule.require('node:path').basename('a/b') === 'b'"}
  - {description: CommonJS with a config, vars: {text: [ab, abcdef]}, assert: [{type: javascript, value: "file://checks/length.cjs", config: {most: 3}}]}
  - {description: CommonJS by name, vars: {text: [RED, red]}, assert: [{type: javascript, value: "file://checks/named.js:shouts"}]}
  - {description: a module, vars: {text: [red, green]}, assert: [{type: javascript, value: "file://checks/colour.mjs"}]}
  - {description: not a module by name, vars: {text: [red, green]}, assert: [{type: not-javascript, value: "file://checks/green.mjs:isGreen"}]}
  - {description: a file that throws, vars: {text: red}, assert: [{type: not-javascript, value: "file://checks/named.js:throws"}]}
  - {description: a raw score counts towards the threshold, vars: {text: [a, abcd]}, threshold: 1.5, assert: [{type: javascript, value: output.length}, {type: contains, value: z}]}
  - {description: not keeps a score, vars: {text: ["0.2", "0.8"]}, threshold: 0.5, assert: [{type: not-javascript, value: Number(output), threshold: 0.5}]}
  - {description: no weight, vars: {text: red}, assert: [{type: javascript, value: "false", weight: 0}, {type: contains, value: red}]}
  - file://tests.csv
