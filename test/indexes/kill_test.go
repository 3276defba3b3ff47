package indexes

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/widerow/widerow"
	"github.com/widerow/widerow/internal/testing/peers"
)

const victimFolderVariable, victimSeedVariable = "INDEXES_VICTIM_FOLDER", "INDEXES_VICTIM_SEED"

// killAmidWrites ends the process that keeps the indexes with kill -9, and starts it again.
func (h *history) killAmidWrites() {
	writes := 10 + h.rng.IntN(30)
	h.note("kill -9 after %d writes", writes)
	if h.kind == onFolder {
		h.stop()
		victim := exec.Command(os.Args[0])
		victim.Env = append(os.Environ(), victimFolderVariable+"="+h.location, fmt.Sprint(victimSeedVariable, "=", h.rng.Uint32()))
		p := peers.Start(h, victim)
		check(h, p.WaitUntil(h.Context(), func() bool { return strings.Count(p.Log(), "accepted\n") >= writes }))
		p.Stop()
	} else {
		// These give up with the server. A retry could mend what the kill broke.
		served := slices.DeleteFunc(slices.Clone(h.protocols), func(p protocol) bool {
			return !slices.Contains([]string{"typed through the port", "native", "thrift", "rest"}, p.name)
		})
		ctx, giveUp := context.WithCancel(h.Context())
		wait := h.crowd(ctx, served, writes)
		h.server.Stop()
		giveUp()
		wait()
		h.stop()
	}
	h.start()
	if h.kind == onHBase {
		h.checkLaterAndMend(state.checkMirrors)
	} else {
		h.checkAll(people, articles)
	}
}

// writeUntilKilled is a program that holds the folder through the library. An odd
// seed gives it one writer, which also loads in bulk, and an even seed three.
func writeUntilKilled(folder string) {
	ctx, seed := context.Background(), must(strconv.ParseUint(os.Getenv(victimSeedVariable), 10, 64))
	db := must(widerow.Open(ctx, folder))
	protocols := []protocol{
		{takes: typedTakes, send: func(ctx context.Context, w write) error { return sendTyped(ctx, db, "", w) }},
		{send: func(ctx context.Context, w write) error { return sendRaw(ctx, db, "", w) }},
	}
	now, writers := must(reader{ctx, db, ""}.state()), uint64(3)
	if seed%2 == 1 {
		writers, protocols = 1, append(protocols, protocol{takes: loadTakes, send: func(ctx context.Context, w write) error { return load(ctx, db, w) }})
	}
	for i := range writers {
		go func() {
			for rng := rand.New(rand.NewPCG(seed, i)); ; {
				if w := randomWrite(rng, now); pick(rng, choose(protocols, w, now)).send(ctx, w) == nil {
					fmt.Println("accepted")
				}
			}
		}()
	}
	select {}
}
