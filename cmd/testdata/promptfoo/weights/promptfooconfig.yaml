description: Weights, thresholds, defaultTest and expansion
prompts: ["{{greeting}}, {{ name }}{{mark}}"]
providers: [{id: echo, label: mirror}]
defaultTest:
  vars: {greeting: Hello}
  assert:
    - {type: not-contains, value: Mallory, metric: safe}
tests:
  - {description: defaults, vars: {name: Ana}}
  - {description: the default fails, vars: {name: Mallory}, assert: [{type: contains, value: Hello}]}
  - {description: no defaults, vars: {name: Mallory}, options: {disableDefaultAsserts: true}, assert: [{type: contains, value: Hello}]}
  - {description: the test wins, vars: {name: Ana, greeting: Olá, mark: "!"}, assert: [{type: equals, value: "Olá, Ana!"}]}
  - {description: weight 0, vars: {name: Ana}, assert: [{type: contains, value: Bye, weight: 0}]}
  - description: above the threshold
    vars: {name: Ana}
    threshold: 0.75
    assert: [{type: contains, value: Ana, weight: 3}, {type: contains, value: Bye}]
  - description: at the threshold
    vars: {name: Ana}
    threshold: 0.5
    assert: [{type: contains, value: Bye}]
  - description: below the threshold
    vars: {name: Ana}
    threshold: 0.5
    assert: [{type: contains, value: Ana}, {type: contains, value: Bye, weight: 2.5}]
  - {description: threshold 0, vars: {name: Mallory}, threshold: 0, assert: [{type: contains, value: Bye}]}
  - description: cross product
    vars: {name: [Ana, Ben, Chie], greeting: [Hello, Hi]}
    assert: [{type: regex, value: "^Hi|Ben", metric: safe}]
  - description: no expansion
    vars: {name: [Ana, Ben]}
    options: {disableVarExpansion: true}
    assert: [{type: equals, value: "Hello, Ana,Ben"}]
  - description: a value with vars
    vars: {name: [Ana, Ben], want: {who: Ana}}
    assert: [{type: contains, value: "{{greeting}}, {{want.who}}"}, {type: contains-any, value: [nobody, "{{name}}"]}]
  - {description: a var with vars, vars: {name: "Dr {{last}}", last: Ito}, assert: [{type: contains, value: Dr Ito}]}
