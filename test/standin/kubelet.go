// Package standin takes the place of what a cluster without a node lacks: a Node, its kubelet, a webhook's Pod, and the
// controllers that write a workload's status.
package standin

import (
	"context"
	"encoding/binary"
	"net"
	"net/http"
	"strconv"
	"sync"

	"github.com/coder/websocket"
)

// Ports is the part of a kubelet that forwards them. The zero value has none open.
type Ports struct{ open sync.Map }

// PortsPattern is the path at which a cluster asks for it.
const PortsPattern = "/portForward/{namespace}/{pod}"

type podPort struct {
	namespace, pod string
	port           int
}

// Open makes a Pod's port lead to a server.
func (p *Ports) Open(namespace, pod string, port int, server net.Addr) {
	p.open.Store(podPort{namespace, pod, port}, server.String())
}

// Each message starts with its channel.
const dataChannel, errorChannel = 0, 1

func (p *Ports) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"v4.channel.k8s.io"}})
	if err != nil {
		return
	}
	defer ws.CloseNow() //nolint:errcheck // The other end may have closed it.
	ws.SetReadLimit(-1)
	send := func(channel byte, content []byte) bool {
		return ws.Write(context.Background(), websocket.MessageBinary, append([]byte{channel}, content...)) == nil
	}
	port, _ := strconv.Atoi(r.URL.Query().Get("port")) // Zero is never open.
	for _, channel := range []byte{dataChannel, errorChannel} {
		send(channel, binary.LittleEndian.AppendUint16(nil, uint16(port)))
	}
	var pod net.Conn
	if address, open := p.open.Load(podPort{r.PathValue("namespace"), r.PathValue("pod"), port}); open {
		pod, _ = net.Dial("tcp", address.(string)) // A server that has stopped is a closed port too.
	}
	if pod == nil {
		send(errorChannel, []byte("connection refused"))
		_ = ws.Close(websocket.StatusNormalClosure, "")
		return
	}
	go func() {
		defer pod.Close()
		for {
			_, message, err := ws.Read(context.Background())
			if err != nil {
				return
			}
			_, _ = pod.Write(message[1:]) // The read below fails too.
		}
	}()
	for buffer := make([]byte, 32<<10); ; {
		if n, err := pod.Read(buffer); err != nil || !send(dataChannel, buffer[:n]) {
			return
		}
	}
}
