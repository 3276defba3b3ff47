# The linter for the Go sources. Building it takes minutes, so one on the PATH
# is used if it has the right version.
version=2.15.0
if [[ $(golangci-lint version --short 2>/dev/null) == "$version" ]]; then
  cp "$(command -v golangci-lint)" .
else
  GOBIN=$PEER_DIR go install -ldflags=-w "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
