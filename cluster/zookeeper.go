package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

const (
	// hedgeDelay is how long one member of the quorum has before the next is asked too.
	hedgeDelay   = 250 * time.Millisecond
	maxZnodeSize = 1 << 20
)

// errNoZnode reports a znode that HBase has not written, or has removed.
var errNoZnode = errors.New("no such znode")

// quorumError reports that no member of the quorum answered, with a cause for each.
type quorumError struct{ causes []error }

func (e *quorumError) Error() string {
	texts := make([]string, len(e.causes))
	for i, cause := range e.causes {
		texts[i] = cause.Error()
	}
	return fmt.Sprintf("%v: %s; check that HBase or widerow serve is running, and that the location has the hosts and port of hbase.zookeeper.quorum",
		store.ErrUnreachable, strings.Join(texts, "; "))
}

func (e *quorumError) Unwrap() error { return store.ErrUnreachable }

// readServer returns the server that a znode names.
func (c *client) readServer(ctx context.Context, name string) (*pb.ServerName, error) {
	value, err := c.readZnode(ctx, name)
	if err != nil {
		return nil, err
	}
	c.noteWriter(value)
	var znode pb.ServerZnode
	if err := hbaserpc.DecodeZnode(value, &znode); err != nil {
		return nil, fmt.Errorf("znode %s: %w", path.Join(c.quorum.znode, name), err)
	}
	return znode.Server, nil
}

// readZnode returns the value of one of HBase's znodes. Reads are rare, so
// each has a session of its own, and nothing is kept alive between them.
func (c *client) readZnode(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		value []byte
		err   error
	}
	znode, hosts := path.Join(c.quorum.znode, name), c.quorum.hosts
	answers := make(chan answer, len(hosts))
	var failed quorumError
	for asked := 0; len(failed.causes) < len(hosts); {
		if asked < len(hosts) {
			host := hosts[asked]
			asked++
			go func() {
				value, err := c.askMember(ctx, host, znode)
				answers <- answer{value, err}
			}()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(hedgeDelay):
		case a := <-answers:
			switch {
			case a.err == nil && len(a.value) > 0:
				return a.value, nil
			case a.err == nil, errors.Is(a.err, zk.ErrNoNode):
				return nil, fmt.Errorf("%w %s", errNoZnode, znode)
			case errors.Is(a.err, zk.ErrNoAuth):
				return nil, fmt.Errorf("ZooKeeper lets only authenticated clients read %s: %w", znode, errKerberos)
			case errors.Is(a.err, store.ErrUnreachable):
				return nil, a.err
			}
			failed.causes = append(failed.causes, a.err)
		}
	}
	return nil, cmp.Or[error](ctx.Err(), &failed)
}

// askMember reads a znode from one member, over one connection. The library
// would redial for ever and hide why, so it gets a connection that is already made.
func (c *client) askMember(ctx context.Context, host, znode string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.ConnectTimeout)
	defer cancel()
	socket, err := c.opts.Dialer(ctx, "tcp", host)
	if errors.Is(err, store.ErrUnreachable) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("ZooKeeper at %s: %s", host, dialCause(err))
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()

	session, _, err := zk.Connect([]string{host}, c.opts.ConnectTimeout,
		zk.WithHostProvider(&oneMember{}), zk.WithLogger(silent{}), zk.WithMaxBufferSize(maxZnodeSize),
		zk.WithDialer(func(string, string, time.Duration) (net.Conn, error) { return &checkedGreeting{Conn: socket}, nil }))
	if err != nil {
		return nil, err
	}
	value, _, err := session.Get(znode)
	if err == nil || errors.Is(err, zk.ErrNoNode) || errors.Is(err, zk.ErrNoAuth) {
		session.Close()
		return value, err
	}
	go session.Close() // without a server, this waits a second for a reply
	if ctx.Err() != nil {
		return nil, fmt.Errorf("ZooKeeper at %s: no answer within %v", host, c.opts.ConnectTimeout)
	}
	return nil, fmt.Errorf("%s accepts connections but does not answer as ZooKeeper", host)
}

// oneMember is a zk.HostProvider that resolves nothing, and pauses after one try.
type oneMember struct {
	host  string
	tried bool
}

func (m *oneMember) Init(hosts []string) error { m.host = hosts[0]; return nil }
func (m *oneMember) Len() int                  { return 1 }
func (m *oneMember) Connected()                {}

func (m *oneMember) Next() (host string, retryStart bool) {
	retryStart, m.tried = m.tried, true
	return m.host, retryStart
}

type silent struct{}

func (silent) Printf(string, ...any) {}

// checkedGreeting refuses a first reply that is not ZooKeeper's. The library
// trusts its length, and would take the "HTTP" of a web port for a gigabyte.
type checkedGreeting struct {
	net.Conn
	first sync.Once
}

func (g *checkedGreeting) Read(p []byte) (n int, err error) {
	n, err = g.Conn.Read(p)
	g.first.Do(func() {
		if n > 0 && p[0] != 0 {
			n, err = 0, errors.New("not a ZooKeeper greeting")
		}
	})
	return n, err
}

// dialCause says why a dial failed, without the address that the caller names.
func dialCause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Sprintf("the name %q does not resolve (%s)", lookup.Name, lookup.Err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer"
	}
	return err.Error()
}
