package console

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/typed/output"
	"github.com/widerow/widerow/store"
)

// downloadLinks lead to all of a list's rows, not just one page.
type downloadLinks struct{ CSV, JSONL string }

// downloadLinks keeps the list's parameters, and sets those named.
func (c *call) downloadLinks(set ...string) downloadLinks {
	link := func(format string) string {
		changes := url.Values{"format": {format}, "page": nil, "after": nil, "back": nil, "limit": nil}
		for _, name := range set {
			changes.Set(name, "yes")
		}
		return strings.Replace(c.here(changes), "?", "/download?", 1)
	}
	return downloadLinks{link("csv"), link("jsonl")}
}

// attachment sends its headers with the first byte, so that an earlier error can still become a page.
type attachment struct {
	w                       http.ResponseWriter
	name, mediaType, prefix string
	begun                   bool
}

func (a *attachment) Write(b []byte) (int, error) {
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", a.mediaType)
		a.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": strings.ReplaceAll(a.name, ":", "_")}))
		if _, err := io.WriteString(a.w, a.prefix); err != nil {
			return 0, err
		}
	}
	return a.w.Write(b)
}

// sendRows streams a file in the format that the call asks for.
func (c *call) sendRows(write func(w io.Writer, format string) error) error {
	format := c.param("format")
	file := &attachment{w: c.w, name: c.table.Name + "." + format, mediaType: "application/jsonl"}
	switch format {
	case "csv": // Excel needs the byte order mark to read UTF-8
		file.mediaType, file.prefix = "text/csv; charset=utf-8", "\uFEFF"
	case "jsonl":
	default:
		return store.Invalidf("the format is csv or jsonl, not %q", format)
	}
	c.needSession()
	err := write(file, format)
	if err == nil {
		_, err = file.Write(nil) // an empty file has headers too
	}
	if err != nil && file.begun {
		// Only a broken connection tells the browser that the file is incomplete.
		c.log.Warn("a download was cut short", "table", c.table.Name, "error", err)
		p := problemOf(err)
		c.sessions.exchange(c.session, messages{Warning: "The download of " + c.table.Name + " is incomplete: " + p.Text + ". " + p.Remedy})
		panic(http.ErrAbortHandler)
	}
	return err
}

func (c *call) downloadRecords() error {
	_, result, err := c.runQuery(c.recordsQuery())
	if err != nil {
		return err
	}
	defer result.Close()
	if c.param("fitting") != "" {
		result.Misfit = func([]byte, error) bool { return false }
	}
	return c.sendRows(func(w io.Writer, format string) error {
		out := output.NewWriter(w, format, result.Fields)
		for record, err := range result.Records() {
			if err == nil {
				err = out.Write(record)
			}
			if err != nil {
				return err
			}
		}
		return out.Close()
	})
}

// cellLine is a line of a download of cells. Its texts are escaped, so they give back the exact bytes.
type cellLine struct {
	Row       string `json:"row"`
	Column    string `json:"column"`
	Timestamp int64  `json:"timestamp"`
	Value     string `json:"value"`
}

func (c *call) downloadCells() error {
	scan, err := c.scanForm().scan(nil)
	if err != nil {
		return err
	}
	return c.sendRows(func(w io.Writer, format string) error {
		write, flush := cellWriter(w, format)
		for row, err := range c.scan(scan) {
			for i := 0; err == nil && i < len(row.Cells); i++ {
				stored := row.Cells[i]
				err = write(cellLine{escape.Text(row.Key), column{Family: stored.Family, Qualifier: stored.Qualifier}.Param(), stored.Timestamp, escape.Text(stored.Value)})
			}
			if err != nil {
				return err
			}
		}
		return flush()
	})
}

func cellWriter(w io.Writer, format string) (write func(cellLine) error, flush func() error) {
	if format == "jsonl" {
		buffer := bufio.NewWriter(w)
		out := json.NewEncoder(buffer)
		out.SetEscapeHTML(false)
		return func(line cellLine) error { return out.Encode(line) }, buffer.Flush
	}
	out := csv.NewWriter(w)
	_ = out.Write([]string{"row", "column", "timestamp", "value"}) // flush reports a failure
	write = func(line cellLine) error {
		return out.Write([]string{output.Defuse(line.Row), output.Defuse(line.Column), strconv.FormatInt(line.Timestamp, 10), output.Defuse(line.Value)})
	}
	return write, func() error {
		out.Flush()
		return out.Error()
	}
}

// downloadValue sends the stored bytes of one version of a cell.
func (c *call) downloadValue() error {
	at, err := c.cellAddress()
	if err != nil {
		return err
	}
	stamp, err := c.stamp()
	if err != nil {
		return err
	}
	row, err := c.get(at.get(store.Select{Time: store.At(stamp)}))
	if err != nil {
		return err
	}
	if row.Empty() {
		return fmt.Errorf("%s has no version %d; %w", at.Name, stamp, errMissing)
	}
	file := attachment{w: c.w, name: fmt.Sprintf("%s-%d.bin", c.table.Name, stamp), mediaType: "application/octet-stream"}
	_, _ = file.Write(row.Cells[0].Value) // the visitor has left
	return nil
}
