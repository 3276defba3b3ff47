tools=$WIDEROW_PEERS/happybase/env/bin
"$tools/ruff" check --no-cache test/gateways/clients
"$tools/ruff" format --no-cache --diff test/gateways/clients
"$tools/mypy" --strict --cache-dir=/dev/null test/gateways/clients
