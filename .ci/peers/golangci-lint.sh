# The linter for the Go sources. Building it from its module would take minutes.
micromamba create --yes --quiet --prefix "$PEER_DIR/env" --channel conda-forge golangci-lint=2.12.2
