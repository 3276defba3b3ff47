# Shared by the scripts in this folder.

# The same default as in internal/peers, which takes it from os.UserCacheDir.
case $(uname) in
  Darwin) cache=$HOME/Library/Caches ;;
  *) cache=${XDG_CACHE_HOME:-$HOME/.cache} ;;
esac
mkdir -p "${WIDEROW_PEERS:=$cache/widerow/peers}"
WIDEROW_PEERS=$(cd "$WIDEROW_PEERS" && pwd)
export WIDEROW_PEERS

# Releases are built without cgo. Using that everywhere compiles each library once.
export CGO_ENABLED=0

step_results=()
step_failed=0

# step NAME COMMAND... runs a command and records how it ended. Later steps run
# even if it fails, so that one run shows every fault.
step() {
  local name=$1 started=$SECONDS outcome=ok result
  shift
  echo "== $name"
  if ! "$@"; then
    outcome=FAILED
    step_failed=1
  fi
  printf -v result '%-6s %4d s  %s' "$outcome" $((SECONDS - started)) "$name"
  step_results+=("$result")
  echo "$result"
}

# finish lists the steps, and exits with 1 if any failed.
finish() {
  echo "== summary"
  printf '%s\n' "${step_results[@]}"
  printf '%11d s  in all\n' "$SECONDS"
  exit "$step_failed"
}

# test_with_peers FLAG... runs every test on one shared HBase. A missing peer is a failure.
test_with_peers() {
  WIDEROW_REQUIRE_PEERS=1 go run ./internal/peers/withhbase go test "$@" ./...
}
