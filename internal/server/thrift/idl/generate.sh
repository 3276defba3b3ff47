#!/usr/bin/env bash
# Writes hbase.gen.go. Needs the Thrift compiler, version 0.22.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
thrift --gen go:skip_remote -out "$scratch" hbase.thrift

# Maps are written in key order: see inOrder.
sed -E 's/for k, v := range (p\.[A-Za-z]+) \{/for k, v := range inOrder(\1) {/' "$scratch/idl/hbase.go" |
  gofmt >hbase.gen.go
