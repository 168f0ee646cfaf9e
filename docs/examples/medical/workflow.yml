# For .github/workflows in the chatbot's repository. It assumes that `make serve PORT=N`
# starts the chatbot, and that the variable EXP_REPOSITORY names your clone of exp.
name: golden cases
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency: # so that an older run never has the last word
  group: golden-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
    steps:
      - uses: actions/checkout@v5
        with: {path: branch, persist-credentials: false}
      - uses: actions/checkout@v5
        with: {path: main, ref: "${{ github.base_ref }}", persist-credentials: false}
      - uses: actions/checkout@v5
        with: {path: exp, repository: "${{ vars.EXP_REPOSITORY }}", persist-credentials: false}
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
      - run: exp test suite.yaml --by language --max-cost 5 --junit results/junit.xml --pr-comment "$RUNNER_TEMP/comment.md"
        working-directory: branch
      - name: Keep one comment up to date
        # A fork's token cannot write, and its author has the job's summary.
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          PR: ${{ github.event.pull_request.number }}
        run: |
          file="$RUNNER_TEMP/comment.md"
          if [ ! -s "$file" ]; then
            printf '<!-- exp report -->\n\nexp did not run: see the log of the job.\n' > "$file"
          fi
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- exp report -->"))) | .id'
          id=$(gh api "$issues/$PR/comments" --paginate --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api "$issues/comments/$id" --method PATCH --field "body=@$file" --silent
          else
            gh api "$issues/$PR/comments" --method POST --field "body=@$file" --silent
          fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: results, path: branch/results}
