description: Types that go by a rule
prompts: ["{{text}}"]
providers: [echo]
scenarios:
  - config:
      - vars:
          text:
            - plain words, and a < b
            - <p>One <b>two</b></p>
            - Before <div class="a">inside</div> after
            - <!DOCTYPE html><html><body>Hello</body></html>
            - <note><to>Ana</to><from>Bo</from></note>
            - <?xml version="1.0"?><note><to>Ana</to></note>
            - 'Here: <note><to>Ana & Bo</to></note> and more'
            - <note><to>Ana</note>
            - <a1/><a2/>
            - <my-card>x</my-card>
            - fish &amp; chips
            - <answer>
    tests:
      - {description: is-html, assert: [{type: is-html}]}
      - {description: contains-html, assert: [{type: contains-html}]}
      - {description: not-contains-html, assert: [{type: not-contains-html}]}
      - {description: is-xml, assert: [{type: is-xml}]}
      - {description: is-xml with elements, assert: [{type: is-xml, value: {requiredElements: [note.to, note.from]}}]}
      - {description: contains-xml, assert: [{type: contains-xml}]}
      - {description: contains-xml with elements, assert: [{type: contains-xml, value: note.to}]}
  - config:
      - vars: {text: [kitten, sitting on a mat, "one  two\tthree"], goal: sitting}
    tests:
      - {description: exact count, assert: [{type: word-count, value: 3}]}
      - {description: range, assert: [{type: word-count, value: {min: 2, max: 3}}]}
      - {description: not at most, assert: [{type: not-word-count, value: {max: 3}}]}
      - {description: near, assert: [{type: levenshtein, value: "{{goal}}"}]}
      - {description: nearer, assert: [{type: levenshtein, value: sitting, threshold: 2}]}
      - {description: lookahead, assert: [{type: regex, value: '^(?!.*mat).*t'}]}
      - {description: backreference, assert: [{type: not-regex, value: '(t)\1'}]}
      - {description: no finish reason, assert: [{type: finish-reason, value: stop}]}
