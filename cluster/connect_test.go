package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

func wantError(t *testing.T, err, kind error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

func unresolvable(_ context.Context, _, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}}
}

func refusing(context.Context, string, string) (net.Conn, error) {
	return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
}

func firewalled(ctx context.Context, _, _ string) (net.Conn, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// answering accepts a connection, and sends the reply whatever it is asked.
func answering(reply []byte) dialer {
	return func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		if reply != nil {
			go func() { _, _ = far.Write(reply); _ = far.Close() }()
		}
		return near, nil
	}
}

// onlyReaching dials one address for real, and leaves the rest to another dialer.
func onlyReaching(reachable string, others dialer) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == reachable {
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		return others(ctx, network, address)
	}
}

func TestAQuorumOutOfReachIsNamed(t *testing.T) {
	for cause, dial := range map[string]dialer{
		"does not resolve": unresolvable, "refused": refusing, "no answer": firewalled, "no answer within": answering(nil),
	} {
		_, err := Open(t.Context(), "hbase://zk1.invalid,zk2.invalid", Options{Dialer: dial, ConnectTimeout: 50 * time.Millisecond})
		wantError(t, err, store.ErrUnreachable, "zk1.invalid:2181", "zk2.invalid:2181", cause, "hbase.zookeeper.quorum")
	}
}

func TestAWebPortIsNotZooKeeper(t *testing.T) {
	web := httptest.NewServer(nil)
	defer web.Close()
	address := web.Listener.Addr().String()
	_, err := Open(t.Context(), "hbase://"+address, Options{ConnectTimeout: 200 * time.Millisecond})
	wantError(t, err, store.ErrUnreachable, address)

	_, err = Open(t.Context(), "hbase://web.invalid", Options{Dialer: answering([]byte("HTTP/1.1 400 Bad Request\r\n\r\n")), ConnectTimeout: time.Hour})
	wantError(t, err, store.ErrUnreachable, "does not answer as ZooKeeper")
}

func TestOpenHonoursItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Open(ctx, "hbase://zk.invalid", Options{ConnectTimeout: time.Hour, Dialer: func(ctx context.Context, _, _ string) (net.Conn, error) {
		cancel()
		return firewalled(ctx, "", "")
	}})
	wantError(t, err, context.Canceled)
}

func TestFindingARealCluster(t *testing.T) {
	hbase := peers.HBase(t)
	openWith := func(t *testing.T, location string, others dialer) error {
		_, err := Open(t.Context(), location, Options{Dialer: onlyReaching(hbase.Addr(), others), ConnectTimeout: time.Hour})
		return err
	}
	t.Run("one live member of the quorum is enough", func(t *testing.T) {
		dial := func(ctx context.Context, network, address string) (net.Conn, error) {
			dead := map[string]dialer{"a.invalid:1": unresolvable, "b.invalid:1": firewalled}
			if dial := dead[address]; dial != nil {
				return dial(ctx, network, address)
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		open(t, "hbase://a.invalid:1,b.invalid:1,"+hbase.Addr(), Options{Dialer: dial})
	})
	t.Run("a wrong znode", func(t *testing.T) {
		wantError(t, openWith(t, hbase.URL()+"/elsewhere", refusing), store.ErrUnreachable, "/elsewhere", "zookeeper.znode.parent")
	})
	t.Run("a server whose name does not resolve", func(t *testing.T) {
		wantError(t, openWith(t, hbase.URL(), unresolvable), store.ErrUnreachable, `"localhost" does not resolve`, "hosts file")
	})
	t.Run("a server that accepts and never answers", func(t *testing.T) {
		opts := Options{Dialer: onlyReaching(hbase.Addr(), answering(nil)), ConnectTimeout: time.Second, CallTimeout: time.Hour}
		_, err := Open(t.Context(), hbase.URL(), opts)
		wantError(t, err, store.ErrUnreachable, "within 1s") // on a starved machine, ZooKeeper is the one named
	})
	t.Run("Kerberos", func(t *testing.T) {
		// What a secured server answers to a preamble with simple authentication.
		const class = "org.apache.hadoop.hbase.security.AccessDeniedException"
		header := hbaserpc.AppendMessage(nil, &pb.ResponseHeader{
			CallId:    new(hbaserpc.ConnectionCallID),
			Exception: &pb.ExceptionResponse{ClassName: new(class), StackTrace: new("Authentication is required"), DoNotRetry: new(true)},
		})
		frame := append([]byte{0, 0, 0, byte(len(header) + 1), byte(len(header))}, header...)
		wantError(t, openWith(t, hbase.URL(), answering(frame)), store.ErrUnsupported, "Kerberos")
	})
	for cause, others := range map[string]dialer{"refused": refusing, "no reply within": answering(nil)} {
		t.Run("a server that is out of reach: "+cause, func(t *testing.T) {
			db := open(t, hbase.URL(), Options{})
			impatient := newClient(db.quorum, Options{
				Dialer: onlyReaching(hbase.Addr(), others), ConnectTimeout: time.Hour, CallTimeout: 20 * time.Millisecond, RetryTimeout: time.Millisecond,
			})
			defer impatient.Close()
			status, err := db.Status(t.Context())
			check(t, err)
			_, err = impatient.Tables(t.Context())
			wantError(t, err, store.ErrUnreachable, status.Master, cause)
		})
	}
}

func TestCloseEndsCallsUnderWay(t *testing.T) {
	var db *client
	tap := &wiretap{onRequest: func(method string, _ *[]byte) fault {
		if method == "GetTableDescriptors" {
			_ = db.Close()
			return loseRequest
		}
		return deliver
	}}
	db = open(t, peers.HBase(t).URL(), Options{Dialer: tap.dial})
	for range 2 {
		_, err := db.Tables(t.Context())
		wantError(t, err, store.ErrClosed)
	}
}

func TestPausesAreCapped(t *testing.T) {
	for _, attempts := range []int{2, 10, 64, 1 << 30} {
		t.Run(fmt.Sprint(attempts), func(t *testing.T) {
			if pause := pauseAfter(attempts); pause <= 0 || pause > longestPause {
				t.Errorf("pause = %v", pause)
			}
		})
	}
}
