package thrift

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/server/gateway"
	"github.com/widerow/widerow/internal/server/thrift/idl"
	"github.com/widerow/widerow/store"
)

// exception turns an error into the one that HBase's gateway declares for it.
func exception(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrTableExists):
		return &idl.AlreadyExists{Message: "table name already in use"}
	case errors.Is(err, gateway.ErrNoScanner):
		return &idl.IllegalArgument{Message: "scanner ID is invalid"}
	}
	// The message is all that programs have to tell one failure from another.
	return &idl.IOError{Message: hbaserpc.JavaText(err)}
}

const thrift2Refusal = "widerow does not support Thrift2; use a Thrift1 client such as happybase"

// checkCall refuses what no call may hold. Thrift2 shares some method names, but
// sends the table as a struct, which reads here as no table at all.
func checkCall(table string, attributes idl.Attributes) error {
	if table == "" {
		return store.Invalidf("the call names no table, or is a Thrift2 call: %s", thrift2Refusal)
	}
	if len(attributes) > 0 {
		return fmt.Errorf("operation attributes %q: %w", slices.Sorted(maps.Keys(attributes)), store.ErrUnsupported)
	}
	return store.CheckTableName(table)
}

// checkRowCall is [checkCall] for a call about one row. Thrift2 sends the key
// inside a struct, which reads here as no key at all.
func checkRowCall(table string, row []byte, attributes idl.Attributes) error {
	if len(row) == 0 {
		return store.Invalidf("the row key is empty, or this is a Thrift2 call: %s", thrift2Refusal)
	}
	return checkCall(table, attributes)
}

func unsupportedMethod(method string) string {
	return fmt.Sprintf("method %.64q is not supported: widerow serves Thrift1's calls on tables, rows and scanners, and no Thrift2", method)
}
