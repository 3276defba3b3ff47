# shellcheck shell=bash
# mysqldump 8.4 from conda-forge, which migrations are timed against. Needs micromamba on the PATH.
# Only for full-size runs.
micromamba create --yes --quiet --prefix "$PEER_DIR/env" --override-channels --channel conda-forge 'mysql-client=8.4'
