"$WIDEROW_PEERS/shellcheck/env/bin/shellcheck" --shell=bash --external-sources \
  .ci/run .ci/full .ci/fuzz .ci/vulncheck .ci/install-peers packaging/release .ci/*.sh .ci/*/*.sh
