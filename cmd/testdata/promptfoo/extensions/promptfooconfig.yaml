description: Hooks before and after a run.
prompts: ["{{q}}"]
providers: [echo]
extensions: ["file://hooks.js:anyHook", "file://hooks.py:beforeAll"]
defaultTest:
  assert: [{type: not-contains, value: x}]
tests:
  - {description: as written, vars: {q: [a, x, z]}, assert: [{type: regex, value: "^.$"}]}
  - {description: changed, vars: {q: a}, assert: [{type: equals, value: b}]}
  - {description: dropped, vars: {q: a}, assert: [{type: equals, value: b}]}
  - file://rows.csv
