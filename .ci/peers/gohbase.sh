# The integration tests of gohbase, an independent Go client, built unmodified.
# They get a module of their own, which keeps gohbase out of widerow's go.mod.
export GOWORK=off GOFLAGS="${GOFLAGS:-} -mod=mod"
go mod init gohbase-tests
go get github.com/tsuna/gohbase@v0.0.0-20201125011725-348991136365
go test -c -vet=off -tags integration -o gohbase.test github.com/tsuna/gohbase

# The binary also holds the unit tests, so list those that talk to a server.
source_dir=$(go list -m -f '{{.Dir}}' github.com/tsuna/gohbase)
sed -n 's/^func \(Test[A-Za-z0-9_]*\)(t .*/\1/p' "$source_dir"/{integration,table}_test.go >tests.txt
