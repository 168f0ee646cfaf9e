description: Text assertions on echo
prompts: ["{{text}}"]
providers: [echo]
tests:
  - {description: contains, vars: {text: Lisbon is the capital}, assert: [{type: contains, value: Lisbon}]}
  - {description: contains minds case, vars: {text: Lisbon is the capital}, assert: [{type: contains, value: lisbon}]}
  - {description: icontains, vars: {text: ÉCOLE in Lyon}, assert: [{type: icontains, value: école}]}
  - {description: not-icontains, vars: {text: An Error came}, assert: [{type: not-icontains, value: error}]}
  - {description: not-contains, vars: {text: An Error came}, assert: [{type: not-contains, value: error}]}
  - {description: a number, vars: {text: it costs 1.5 euros}, assert: [{type: contains, value: 1.50}]}
  - {description: a var that is a number, vars: {text: 2.50}, assert: [{type: equals, value: "2.5"}]}
  - {description: any of a list, vars: {text: 東京は晴れです}, assert: [{type: contains-any, value: [大阪, 東京]}]}
  - {description: any with commas, vars: {text: green tea}, assert: [{type: contains-any, value: "coffee, tea"}]}
  - {description: none of them, vars: {text: water}, assert: [{type: contains-any, value: "coffee, tea"}]}
  - {description: not any, vars: {text: green tea}, assert: [{type: not-contains-any, value: [coffee, tea]}]}
  - {description: all, vars: {text: salt and pepper}, assert: [{type: contains-all, value: [salt, pepper]}]}
  - {description: not quite all, vars: {text: Salt only}, assert: [{type: icontains-all, value: [salt, pepper]}]}
  - {description: any in any case, vars: {text: SALT only}, assert: [{type: icontains-any, value: [salt, pepper]}]}
  - {description: starts, vars: {text: Dear reader}, assert: [{type: starts-with, value: Dear}]}
  - {description: regex, vars: {text: room 204}, assert: [{type: regex, value: '\b\d{3}$'}]}
  - {description: regex is one line, vars: {text: "room 204\nnext"}, assert: [{type: regex, value: '\d{3}$'}]}
  - {description: not-regex, vars: {text: room 204}, assert: [{type: not-regex, value: '\d'}]}
  - {description: equals, vars: {text: "yes"}, assert: [{type: equals, value: "yes"}]}
  - {description: equals minds space, vars: {text: "yes "}, assert: [{type: equals, value: "yes"}]}
  - {description: a last newline, vars: {text: "yes\n"}, assert: [{type: equals, value: "yes"}]}
  - {description: equals deeply, vars: {text: '{"b": [1, 2], "a": "x"}'}, assert: [{type: equals, value: {a: x, b: [1, 2]}}]}
  - {description: differs deeply, vars: {text: '{"b": [2, 1], "a": "x"}'}, assert: [{type: equals, value: {a: x, b: [1, 2]}}]}
  - {description: not-equals, vars: {text: plain}, assert: [{type: not-equals, value: {a: x}}]}
  - {description: json, vars: {text: '{"a": 1}'}, assert: [{type: is-json}]}
  - {description: fenced json, vars: {text: "```json\n{}\n```"}, assert: [{type: is-json}]}
  - {description: not-is-json, vars: {text: plain}, assert: [{type: not-is-json}]}
  - description: schema
    vars: {text: ['{"age": 30}', '{"age": "30"}', '{}']}
    assert: [{type: is-json, value: {type: object, required: [age], properties: {age: {type: integer}}}}]
  - {description: no html escapes, vars: {text: "a < b & 'c'"}, assert: [{type: equals, value: "a < b & 'c'"}]}
  - {description: braces in data, vars: {text: "keep {{unknown}}"}, assert: [{type: contains, value: unknown}]}
