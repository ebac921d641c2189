// Package forward connects to a Pod's port by way of the API server, as kubectl port-forward does. That works
// from inside the cluster and from outside it.
package forward

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Protocol carries one connection in a WebSocket. Each message starts with the number of its channel, and the first
// of each channel goes on with the port, in two bytes.
const Protocol = "v4.channel.k8s.io"

const (
	dataChannel, errorChannel = 0, 1
	portSize                  = 2
	messageLimit              = 1 << 20
)

// Dial returns a connection that outlasts the context. A port that is closed shows at the first Read.
func Dial(ctx context.Context, server *connect.Server, namespace, pod string, port int32) (net.Conn, error) {
	address, err := url.JoinPath(server.Config.Host, "/api/v1/namespaces", namespace, "pods", pod, "portforward")
	if err != nil {
		return nil, err
	}
	//nolint:bodyclose // The library closes it.
	ws, answer, err := websocket.Dial(ctx, fmt.Sprint(address, "?ports=", port), &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: server.Streams()}, Subprotocols: []string{Protocol},
	})
	if err != nil {
		if status := (metav1.Status{}); answer != nil && json.NewDecoder(answer.Body).Decode(&status) == nil {
			err = &apierrors.StatusError{ErrStatus: status}
		}
		return nil, server.Explain(err)
	}
	c := &conn{Conn: websocket.NetConn(context.WithoutCancel(ctx), ws, websocket.MessageBinary), ws: ws}
	ws.SetReadLimit(messageLimit)
	return c, nil
}

// conn has no read deadline. Close ends a Read.
type conn struct {
	net.Conn
	ws      *websocket.Conn
	greeted [errorChannel + 1]bool
	unread  []byte
}

func (c *conn) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		_, message, err := c.ws.Read(context.Background())
		if err != nil {
			return 0, fmt.Errorf("the Pod's connection has closed: %w", err)
		} else if len(message) == 0 || message[0] > errorChannel {
			continue
		}
		channel, content := message[0], message[1:]
		if !c.greeted[channel] {
			c.greeted[channel], content = true, content[min(portSize, len(content)):]
		}
		if channel == errorChannel && len(content) > 0 {
			return 0, errors.New(string(content))
		}
		c.unread = content
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(append([]byte{dataChannel}, p...))
	return max(n-1, 0), err
}

func (c *conn) Close() error { return c.ws.CloseNow() }
