# The linter for the shell scripts.
micromamba create --yes --quiet --prefix "$PEER_DIR/env" --channel conda-forge shellcheck
