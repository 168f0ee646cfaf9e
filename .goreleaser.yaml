# `goreleaser release --snapshot --clean` builds the archives into dist/ and publishes nothing.
version: 2
project_name: exp

builds:
  - main: ./cmd/exp
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/exp/exp/results.version={{if .IsSnapshot}}{{slice .FullCommit 0 12}}{{else}}{{.Tag}}{{end}}
    mod_timestamp: "{{.CommitTimestamp}}"

archives:
  - name_template: exp_{{.Os}}_{{.Arch}}
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [LICENSE, README.md, CHANGELOG.md, docs]

checksum:
  name_template: checksums.txt

changelog:
  disable: true # CHANGELOG.md is the record

release:
  github: {owner: exp, name: exp}
  draft: true
