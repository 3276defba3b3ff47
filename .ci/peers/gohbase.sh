# The integration tests of gohbase, an independent Go client, built unmodified.
# They get a module of their own, which keeps gohbase out of widerow's go.mod.
export GOWORK=off GOFLAGS=-mod=mod
go mod init gohbase-tests
go get github.com/tsuna/gohbase@v0.0.0-20201125011725-348991136365
go test -c -vet=off -tags integration -o gohbase.test github.com/tsuna/gohbase
