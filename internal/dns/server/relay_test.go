package server

import (
	"io"
	"net"
	"testing"

	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestOneClientCannotTakeAllOfARelay(t *testing.T) {
	server, port := listen(t), listen(t)
	go func() {
		for connection, err := server.Accept(); err == nil; connection, err = server.Accept() {
			go func() { _, _ = io.Copy(connection, connection) }()
		}
	}()
	r := relay{limits: []*pace.Shares[string]{pace.NewShares[string](4)}}
	r.server.Store(new(server.Addr().String()))
	go r.serve(port)

	const first, second = 2, 3
	for i, c := range []struct {
		client byte
		passed bool
	}{{first, true}, {first, true}, {first, false}, {second, true}} {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, c.client)}}
		connection, err := dialer.Dial("tcp", port.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = connection.Close() })
		_, _ = connection.Write([]byte("a"))
		if _, err := connection.Read(make([]byte, 1)); (err == nil) != c.passed {
			t.Errorf("connection %d gives %v", i, err)
		}
	}
}
