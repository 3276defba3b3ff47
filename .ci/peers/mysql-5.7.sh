# shellcheck shell=bash
# MySQL 5.7 from conda-forge. Needs micromamba on the PATH. Only for full-size runs.
micromamba create --yes --quiet --prefix "$PEER_DIR/env" --override-channels --channel conda-forge 'mysql=5.7.20'
