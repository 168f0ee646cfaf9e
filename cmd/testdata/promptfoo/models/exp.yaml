# promptfoo knows this price. Without it, exp leaves the cost unscored.
prices:
  gpt-4.1: {input: 2, output: 8}
