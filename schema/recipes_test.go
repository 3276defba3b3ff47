package schema_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/schema"
)

func TestRecipes(t *testing.T) {
	e := inMemory(t)
	e.apply(e.example("recipes"))

	type line struct {
		Host   string
		At     time.Time
		Seq    int
		Labels map[string]string
	}
	logs := open[line](e, "logs")
	lines := []line{{"a", newYear, 1, map[string]string{"用户": "ann"}}, {"b", newYear, 1, map[string]string{"path": "/"}}}
	e.ok(logs.Put(e.ctx, lines...))
	e.equal("lines with a label", find(e, logs, schema.Where("labels['用户'] = 'ann'")), lines[:1])

	type document struct {
		Name    string
		Content []byte
	}
	documents := open[document](e, "documents")
	content := bytes.Repeat([]byte("0123456789"), testsize.Pick(11, 50)<<20/10) // above the default cell limit
	e.ok(documents.Insert(e.ctx, document{"manual", content}))
	e.equal("whether the document came back whole", bytes.Equal(get(e, documents, "manual").Content, content), true)
}
