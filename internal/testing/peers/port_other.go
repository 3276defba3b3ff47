//go:build !linux

package peers

import (
	"net"
	"strconv"
)

func tryPort(port int) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return err
	}
	return listener.Close()
}
