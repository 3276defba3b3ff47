"$WIDEROW_PEERS/shellcheck/env/bin/shellcheck" --shell=bash --external-sources \
  .ci/run .ci/full .ci/install-peers .ci/*.sh .ci/*/*.sh
