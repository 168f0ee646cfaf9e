# For .github/workflows in the chatbot's repository. It assumes that `make serve PORT=N`
# starts the chatbot, and that the variable EXP_REPOSITORY names your clone of exp.
name: golden cases
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
    steps:
      - uses: actions/checkout@v5
        with: {path: branch}
      - uses: actions/checkout@v5
        with: {path: main, ref: "${{ github.base_ref }}"}
      - uses: actions/checkout@v5
        with: {path: exp, repository: "${{ vars.EXP_REPOSITORY }}"}
      - uses: actions/setup-go@v6
        with: {go-version-file: exp/go.mod, cache-dependency-path: exp/go.sum}
      - run: go install ./cmd/exp
        working-directory: exp
      - name: Start both chatbots
        run: |
          make -C main serve PORT=8000 &
          make -C branch serve PORT=8001 &
          for port in 8000 8001; do
            curl --silent --output /dev/null --retry 60 --retry-delay 1 --retry-connrefused "http://127.0.0.1:$port/"
          done
      - run: exp test suite.yaml --by language --max-cost 5 --junit results/junit.xml
        working-directory: branch
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: results, path: branch/results}
