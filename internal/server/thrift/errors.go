package thrift

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/hbaserpc"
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
	// The Java class is all that programs have to tell one failure from another.
	return &idl.IOError{Message: hbaserpc.AsException(err).Class + ": " + err.Error()}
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

// thrift1Substitutes names, for Thrift1 methods that are not served, one that
// does the same work.
var thrift1Substitutes = map[string]string{
	"getRow":                "getRowWithColumns",
	"getRowTs":              "getRowWithColumnsTs",
	"getRows":               "getRowsWithColumns",
	"getRowsTs":             "getRowsWithColumnsTs",
	"mutateRowTs":           "mutateRowsTs",
	"deleteAll":             "mutateRows",
	"deleteAllTs":           "mutateRowsTs",
	"deleteAllRow":          "mutateRows",
	"deleteAllRowTs":        "mutateRowsTs",
	"incrementRows":         "atomicIncrement",
	"scannerOpenWithPrefix": "scannerOpenWithScan",
	"scannerGet":            "scannerGetList",
	// These are Thrift2 methods too.
	"get":       "getVer",
	"mutateRow": "mutateRows",
	"increment": "atomicIncrement",
}

func unsupportedMethod(method string) string {
	var message strings.Builder
	fmt.Fprintf(&message, "method %.64q is not supported: widerow serves the Thrift1 methods that happybase calls, and no Thrift2", method)
	if substitute, ok := thrift1Substitutes[method]; ok {
		fmt.Fprintf(&message, "; in Thrift1, use %s", substitute)
	}
	return message.String()
}
