# shellcheck shell=bash
# MySQL 8.0 from conda-forge. Needs micromamba on the PATH. Only for full-size runs.
micromamba create --yes --quiet --prefix "$PEER_DIR/env" --override-channels --channel conda-forge 'mysql-server=8.0'
