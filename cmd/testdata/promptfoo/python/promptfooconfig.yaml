description: Python assertions
prompts: ["{{text}}"]
providers: [echo]
tests:
  - {description: an expression, vars: {text: [赤い, green]}, assert: [{type: python, value: "'赤' in output"}]}
  - {description: not an expression, vars: {text: [red, green]}, assert: [{type: not-python, value: "'red' in output"}]}
  - description: a body
    vars: {text: ["12", twelve]}
    assert:
      - type: python
        value: |
          import re
          print("True")
          if re.fullmatch(r"\d+", output):
              return True
          return False
  - description: one line in a block
    vars: {text: red}
    assert:
      - type: python
        value: |
          output == "red"
  - {description: a number, vars: {text: ["0", "0.1", "7", x]}, assert: [{type: python, value: float(output)}]}
  - {description: a number and a threshold, vars: {text: [ab, abc]}, assert: [{type: python, value: len(output), threshold: 3}]}
  - {description: a result as text, vars: {text: ["True", "false", "0.5", "0", maybe]}, assert: [{type: python, value: output}]}
  - {description: JSON as text, vars: {text: [red, green]}, assert: [{type: python, value: "json.dumps({'pass': output == 'red', 'score': 1, 'reason': 'r'})"}]}
  - {description: a threshold overrules pass, vars: {text: ["0.2", "0.9"]}, assert: [{type: python, value: "{'pass': True, 'score': float(output), 'reason': 'r'}", threshold: 0.5}]}
  - {description: and under not, vars: {text: ["0.2", "0.9"]}, assert: [{type: not-python, value: "{'pass_': True, 'score': float(output), 'reason': 'r'}", threshold: 0.5}]}
  - {description: half an object, vars: {text: red}, assert: [{type: python, value: "{'pass': True}"}]}
  - {description: it raises under not, vars: {text: prose}, assert: [{type: not-python, value: "json.loads(output)['ok']"}]}
  - {description: nothing under not, vars: {text: prose}, assert: [{type: not-python, value: None}]}
  - {description: the context, vars: {text: red, n: 3}, assert: [{type: python, value: "context['vars']['n'] == 3 and context['prompt'] == 'red' and context['test']['vars']['text'] == 'red'"}]}
  - {description: a file with a config, vars: {text: [ab, abcdef]}, assert: [{type: python, value: "file://checks.py", config: {most: 3}}]}
  - {description: a coroutine by name, vars: {text: [RED, red]}, assert: [{type: python, value: "file://checks.py:shouts"}]}
  - {description: a method, vars: {text: [red, green]}, assert: [{type: python, value: "file://checks.py:Colour.is_red"}]}
  - file://tests.csv
