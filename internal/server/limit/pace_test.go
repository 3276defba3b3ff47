package limit

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func TestHeadAndBodyArriveWholeAndInOrder(t *testing.T) {
	sent := make([]byte, 3*stride)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	for _, head := range []int{0, 1, stride - 1, stride, stride + 1} {
		for _, body := range []int{0, 1, stride - 1, stride, stride + 1} {
			server, client := net.Pipe()
			w := Writer{Conn: server, Stall: time.Hour}
			go func() {
				w.WriteBoth(sent[:head], sent[head:head+body])
				_ = server.Close()
			}()
			if got, err := io.ReadAll(client); err != nil || !bytes.Equal(got, sent[:head+body]) {
				t.Errorf("a head of %d bytes and a body of %d arrived as %d other bytes (%v)", head, body, len(got), err)
			}
		}
	}
}

func TestWriterKeepsTheCauseOfItsFirstFailure(t *testing.T) {
	server, client := net.Pipe()
	w := Writer{Conn: server, Stall: time.Millisecond}
	w.WriteBoth([]byte("head"), make([]byte, 2*stride))
	if _, err := w.Write([]byte("more")); !errors.Is(err, os.ErrDeadlineExceeded) || !errors.Is(w.Err(), os.ErrDeadlineExceeded) {
		t.Errorf("with nobody reading, a later write gave %v and Err %v", err, w.Err())
	}
	if _, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the client read %v, want a closed connection", err)
	}
}
