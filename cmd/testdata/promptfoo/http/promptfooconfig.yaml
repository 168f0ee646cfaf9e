description: Endpoints as providers. The server answers with what it was sent.
prompts: ["Say {{word}}"]
providers:
  - id: http
    config:
      url: "{{env.APP}}/chat"
      method: POST
      headers: {Authorization: "Bearer {{env.APP_TOKEN}}", X-User: "{{user}}"}
      body: {question: "{{prompt}}", n: 2, draft: false, nested: [{user: "by {{user}}"}], tags: "{{ tags | dump }}"}
      transformResponse: json.body.question
  - id: https
    config:
      url: "{{env.APP}}/search?user={{user}}"
      method: GET
      queryParams: {q: "{{word}}"}
      responseParser: "(json, text, context) => ({output: `${json.query.q} ${context.response.status}`})"
  - id: http
    label: a body that is one text
    config:
      url: "{{env.APP}}/chat"
      method: PUT
      headers: {content-type: application/json}
      body: '{"question": {{ prompt | dump }}, "user": "{{user}}"}'
  - id: http
    label: a form
    config:
      url: "{{env.APP}}/refuse"
      method: POST
      body: user={{user}}
      validateStatus: status < 500
      transformResponse: file://parse.js
  - id: http
    label: a text with a loop
    config:
      url: "{{env.APP}}/chat"
      method: POST
      headers: {Content-Type: application/json, X-User: "{{user}}", Authorization: "Bearer {{user}}"}
      body: |
        {"earlier": [{% for n in tags.a %}"n{{n}}"{% if not loop.last %}, {% endif %}{% endfor %}],
         "question": {{ prompt | dump }}}
defaultTest: {vars: {user: ann, tags: {a: [1, 2]}}}
tests:
  - {description: the text, vars: {word: "a \"b\" & c=d\n#e\\"}, assert: [{type: javascript, value: "(output.body?.question ?? output).includes(context.vars.word)"}]}
  - {description: the status, vars: {word: one}, assert: [{type: contains-any, value: [one 200, refused 422]}]}
  - {description: all of the reply, vars: {word: two}, assert: [{type: javascript, value: "output.body?.user === 'ann'"}]}
  - {description: metadata, vars: {word: three}, assert: [{type: javascript, value: context.metadata.http.status === 200}]}
  - {description: JSON inside, vars: {word: 'see {"a": 1}'}, assert: [{type: contains-json, value: {required: [a]}}]}
