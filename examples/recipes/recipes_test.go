// Package recipes_test runs the recipes as their README says, on both back ends.
package recipes_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/widerow/widerow"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

func TestMain(m *testing.M) { peers.Main(m) }

// kitchen runs recipes in a namespace of their own, since HBase is shared.
type kitchen struct{ store, namespace string }

var tableName = regexp.MustCompile(`'(BlogPosts|logs|trades|trades_archive|documents)'`)

func (k kitchen) shell(t *testing.T, script string) string {
	t.Helper()
	cmd := exec.Command(peers.Widerow(t), "shell", "--store", k.store)
	cmd.Stdin = strings.NewReader(tableName.ReplaceAllString(script, "'"+k.namespace+":$1'"))
	return peers.Output(t, cmd)
}

// cook runs a recipe, and checks that its output matches each pattern.
func (k kitchen) cook(t *testing.T, recipe string, patterns ...string) {
	t.Helper()
	script, err := os.ReadFile(recipe)
	if err != nil {
		t.Fatal(err)
	}
	output := k.shell(t, string(script))
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("%s does not print %s:\n%s", recipe, pattern, output)
		}
	}
}

func TestRecipes(t *testing.T) {
	for name, location := range map[string]func(*testing.T) string{
		"embedded": (*testing.T).TempDir,
		"hbase":    func(t *testing.T) string { return peers.HBase(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			k := kitchen{location(t), peers.UniqueName("recipes")}
			k.shell(t, fmt.Sprintf("create_namespace '%s'", k.namespace))
			defer k.shell(t, fmt.Sprintf("disable_all '%s:.*'\ny\ndrop_all '%[1]s:.*'\ny\ndrop_namespace '%[1]s'", k.namespace))
			t.Run("blog", k.testBlog)
			t.Run("logs", k.testLogs)
			t.Run("trades", k.testTrades)
			t.Run("document", k.testDocument)
		})
	}
}

func (k kitchen) testBlog(t *testing.T) {
	k.cook(t, "blog.rb",
		`CELL\n.*value=Families are not columns\n.*value=Choosing a row key\n2 row`,
		`value=Second draft.\n.*value=First draft.\n PostMeta:views .*value=3\n`)
}

func (k kitchen) testLogs(t *testing.T) {
	k.cook(t, "logs.rb",
		`CELL\n.*=/cart\n.*=200\n.*=/pay\n.*=502\n2 row`,
		`Server errors\nROW.*\n( api:20240301T100000:000001 .*\n){4}1 row`)
}

func (k kitchen) testTrades(t *testing.T) {
	k.cook(t, "trades.rb", `=> 3\n`)
	peers.Output(t, exec.Command(peers.Widerow(t), "copy", "--from", k.store, "--to", k.store,
		k.namespace+":trades", "--into", k.namespace+":trades_archive"))
	k.cook(t, "trades_later.rb",
		`Live trades\nROW.*\n ACME:0002.*\n ACME:0003.*\n2 row`,
		`Archived trades\nROW.*\n ACME:0001.*value=101.25\n ACME:0002.*\n ACME:0003.*\n3 row`)
}

func (k kitchen) testDocument(t *testing.T) {
	content := make([]byte, 50_000_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	path := filepath.Join(t.TempDir(), "document")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DOCUMENT", path)
	k.cook(t, "document.rb", `meta:bytes, .*value=50000000\n`)

	db, err := widerow.Open(t.Context(), k.store)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	row, err := db.Get(t.Context(), k.namespace+":documents", store.Get{Row: []byte("manual")})
	if got := row.Value("file", []byte("content")); err != nil || !bytes.Equal(got, content) {
		t.Errorf("the document reads back as %d other bytes, %v", len(got), err)
	}
}
