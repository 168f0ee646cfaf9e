description: Tests and vars that scripts make
prompts: ["{{word}} {{loud}}"]
providers: [echo]
defaultTest:
  options: {transformVars: "({loud: vars.word.toUpperCase()})"}
tests:
  - file://make.py
  - {path: "file://make.py:numbered", config: {count: 2}}
  - file://list.cjs
  - description: its own transform
    vars: {word: plum}
    options: {transformVars: file://vars.cjs}
    assert: [{type: equals, value: "plum {{word}}!"}]
