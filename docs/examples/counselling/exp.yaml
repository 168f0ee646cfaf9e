data: calls.jsonl

models:
  judge: openai:gpt-5.6-terra

by: [destination]

stages:
  - name: transcript
    rubric: rubric.yaml
