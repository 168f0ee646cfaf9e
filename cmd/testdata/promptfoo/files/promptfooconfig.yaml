description: Prompts, tests, vars and values from files
prompts: [file://prompts.txt, file://record.json]
providers: [echo]
tests:
  - {description: a trimmed value from a file, vars: {text: file://river.txt}, assert: [{type: equals, value: file://river.txt}]}
  - file://tests.yaml
  - file://tests.csv
  - file://tests.jsonl
