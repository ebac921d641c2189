package lab

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

// This range lies below the ports that kernels give to outgoing connections, one of which could otherwise take
// the port of a stopped server.
const firstPort, portCount = 20000, 10000

// FreePort returns a TCP port of Host that no other lab will use while this one runs. Labs agree on that by
// holding the UDP port of the same number.
func (l *Lab) FreePort() (string, error) {
	for range 100 {
		port := strconv.Itoa(firstPort + rand.IntN(portCount))
		if l.claim(net.JoinHostPort(l.Host, port)) {
			return port, nil
		}
	}
	return "", errors.New("found no free port on " + l.Host)
}

func (l *Lab) claim(address string) bool {
	claim, err := net.ListenPacket("udp", address)
	if err != nil {
		return false
	}
	// Listening to see whether the port is free could leave it briefly open in a child that is being forked.
	if conn, err := net.Dial("tcp", address); err == nil {
		conn.Close()
		claim.Close()
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ports = append(l.ports, claim)
	return true
}

func (l *Lab) releasePorts() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, claim := range l.ports {
		claim.Close()
	}
}
