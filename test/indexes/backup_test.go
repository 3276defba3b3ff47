package indexes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"

	"github.com/widerow/widerow/store"
)

// fillerBytes is more than a backup buffers, so that it waits for its reader between tables.
const fillerBytes = 6 << 20

func (h *history) createFiller() {
	err := h.db.CreateTable(h.Context(), store.NewTable("filler", "f"))
	if errors.Is(err, store.ErrTableExists) {
		return
	}
	check(h, err)
	noise := make([]byte, fillerBytes)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	var puts []store.Mutation
	for value := range slices.Chunk(noise, 16<<10) {
		puts = append(puts, store.Put(fmt.Append(nil, len(puts))).Set("f", nil, value))
	}
	must(h.db.Batch(h.Context(), "filler", puts))
}

// backUpAmidWrites holds a backup up by reading it slowly, and writes between the
// reads. What it restores must be one of the states between those writes.
func (h *history) backUpAmidWrites() {
	const pauses = 24
	h.createFiller()
	h.note("a backup begins")
	var file, log bytes.Buffer
	backup := h.command(h.Context(), "backup", "-")
	backup.Stderr = &log
	output := must(backup.StdoutPipe())
	check(h, backup.Start())
	var existed []state
	for err := error(nil); err == nil; {
		existed = append(existed, h.now)
		h.writeOne()
		_, err = io.CopyN(&file, output, fillerBytes/pauses)
	}
	if err := backup.Wait(); err != nil {
		h.Fatalf("backup: %v\n%s", err, &log)
	}
	if existed = append(existed, h.now); len(existed) < pauses {
		h.Fatalf("the backup met only %d writes", len(existed))
	}
	h.checkAll(people, articles)

	folder := h.TempDir()
	defer os.RemoveAll(folder)
	h.site.run("restore", h.file("all.backup", file.String()), "--store", folder)
	for _, table := range []string{people, articles} {
		h.site.run("index", "verify", table, "--store", folder)
	}
	db := h.open(folder)
	defer db.Close()
	restored, err := reader{h.Context(), db, ""}.checkAll(0)
	check(h, err)
	if !slices.ContainsFunc(existed, func(s state) bool { return reflect.DeepEqual(s, restored) }) {
		h.Fatalf("the backup restores to a state that never existed:\n%v", restored)
	}
}
