package console

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/url"
	"slices"
	"strconv"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

const versionsPerPage = 20

// cellAddress is one column of one row.
type cellAddress struct {
	Key rowKey
	column
}

// cellAddress takes the column as it is stored, or else by a family and the name
// that the schema gives it there.
func (c *call) cellAddress() (at cellAddress, err error) {
	if at.Key, err = c.key(); err != nil {
		return at, err
	}
	family, qualifier, stored := parseColumn(c.param("column"))
	if !stored {
		family = c.param("family")
		if qualifier, err = c.table.qualifierOf(family, escape.Parse(c.param("name"))); err != nil {
			return at, err
		}
	}
	if _, ok := c.table.Family(family); !ok {
		return at, store.Invalidf("%s has no family %q", c.table.Name, family)
	}
	at.column = c.table.column(family, qualifier)
	return at, nil
}

func (t *table) qualifierOf(family string, name []byte) ([]byte, error) {
	if t.Schema == nil || t.Schema.Family(family) == nil {
		return name, nil
	}
	f := t.Schema.Family(family)
	if i := slices.IndexFunc(f.Columns, func(c *layout.Column) bool { return c.Name == string(name) }); i >= 0 {
		return f.Columns[i].Stored, nil
	}
	if f.Field != nil {
		return f.QualifierOf(string(name))
	}
	return name, nil
}

func (at cellAddress) get(selection store.Select) store.Get {
	selection.Columns = []store.Column{{Family: at.Family, Qualifier: at.Qualifier}}
	return store.Get{Row: at.Key.raw, Select: selection}
}

func (c *call) cellURL(at cellAddress) string {
	return c.table.URL("cell", "key", at.Key.Param, "column", at.Param())
}

func (c *call) stamp() (int64, error) {
	stamp, err := strconv.ParseInt(c.param("timestamp"), 10, 64)
	if err != nil || stamp < 0 || stamp == cell.Latest {
		return 0, store.Invalidf("%q is not a cell's timestamp", c.param("timestamp"))
	}
	return stamp, nil
}

// fingerprint stands for the cell's value in a form, so that saving can tell
// whether someone else has been there first.
func (at cellAddress) fingerprint(row cell.Row) string {
	newest, found := row.Newest(at.Family, at.Qualifier)
	if !found {
		return "none"
	}
	digest := sha256.Sum256(newest.Value)
	return hex.EncodeToString(digest[:12])
}

type cellPage struct {
	cellAddress
	Kept     int // how many versions the family keeps
	Versions []shownCell
	Pager    pager
	// Locked says why the value cannot be edited.
	Locked    string
	Deletable bool
	Form      cellForm
	Problem   *problem
}

// cellForm is the form that edits a cell.
type cellForm struct {
	Value string
	As    string // how a value without a type is stored: "text", "int32" or "int64"
	Seen  string // the fingerprint of the value that was there
}

func (c *call) showCell() error {
	at, err := c.cellAddress()
	if err != nil {
		return err
	}
	return c.showCellAt(at, nil)
}

// showCellAt keeps what the visitor typed if refusal says why it was not saved.
func (c *call) showCellAt(at cellAddress, refusal error) error {
	number := c.pageNumber(versionsPerPage)
	family, _ := c.table.Family(at.Family)
	page, more := cellPage{cellAddress: at, Kept: family.Versions()}, false
	var row cell.Row // with the first version only
	get := at.get(store.Select{Versions: store.AllVersions, FamilyOffset: (number - 1) * versionsPerPage, FamilyLimit: versionsPerPage + 1})
	if err := c.eachCell(get, func(version cell.Cell) {
		if row.Empty() {
			row.Cells = []cell.Cell{{Family: at.Family, Qualifier: at.Qualifier, Timestamp: version.Timestamp, Kind: version.Kind, Value: bytes.Clone(version.Value)}}
		}
		if more = len(page.Versions) == versionsPerPage; !more {
			page.Versions = append(page.Versions, c.table.showCell(version, wholeBytes))
		}
	}); err != nil {
		return err
	}
	if refusal != nil { // a form's address lacks the cell, which the pager's links need
		c.r.URL.RawQuery = url.Values{"key": {at.Key.Param}, "column": {at.Param()}}.Encode()
	}
	page.Pager = c.numberedPager(number, more)

	stored := row.Value(at.Family, at.Qualifier)
	text, _ := at.text(stored)
	page.Form = cellForm{Value: excerpt(text, wholeBytes), As: "text", Seen: at.fingerprint(row)}
	if n, ok := javaNumber(stored); ok && at.Described == nil {
		page.Form.Value, page.Form.As = strconv.FormatInt(n, 10), "int"+strconv.Itoa(8*len(stored))
	}
	err := c.table.checkColumn(at.column)
	switch page.Deletable = err == nil; {
	case refusal != nil:
		page.Form.Value, page.Form.As, page.Problem = c.param("value"), c.param("as"), problemOf(refusal)
		if !errors.Is(refusal, errChanged) { // the visitor has not been told of a newer value
			page.Form.Seen = c.param("seen")
		}
	case err != nil:
		page.Locked = problemOf(err).Text
	case number > 1:
		page.Locked = "the newest version is on the first page"
	case len(text) > wholeBytes:
		page.Locked = "the value is over " + formatBytes(wholeBytes)
	}
	return c.showDespite(page.Problem, "cell", c.table.Name+": "+at.Name, page)
}
