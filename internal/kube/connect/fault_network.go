package connect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// networkFault diagnoses a request that got no whole answer.
func networkFault(err error) *fault {
	if errors.Is(err, context.Canceled) || !isNetworkError(err) {
		return nil
	}
	if f := handshakeFault(err); f != nil {
		return f
	}
	// client-go flattens a plug-in's error into text.
	if _, cause, ok := strings.Cut(err.Error(), "getting credentials: "); ok {
		return &fault{what: "the exec plug-in gave no credential for %s", detail: steady(cause),
			remedy: "check that its command works unattended"}
	}
	f := &fault{what: "cannot reach %s", detail: whyUnreachable(err),
		remedy: "check that the server is up, and its address in the kubeconfig"}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		f.what, f.remedy = "cannot reach the proxy for %s", "check the kubeconfig's proxy-url, or $HTTPS_PROXY"
	}
	return f
}

func isNetworkError(err error) bool {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Op != "parse"
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return true
	}
	// A watch hands on the error that broke it as the text of a status. A webhook's is the server's trouble.
	text := err.Error()
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) ||
		!strings.Contains(text, "webhook") && (utilnet.IsHTTP2ConnectionLost(err) ||
			containsAny(text, "when reading response body", "http2: server sent GOAWAY", "would exceed context deadline"))
}

func whyUnreachable(err error) string {
	_, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case isDNS:
		return "the name does not resolve"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "no route to it"
	case utilnet.IsTimeout(err), utilnet.IsHTTP2ConnectionLost(err):
		return "it does not answer"
	}
	return "the connection broke"
}

func handshakeFault(err error) *fault {
	if verification, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateFault(verification.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return &fault{what: "cannot reach %s", detail: "it does not speak TLS", remedy: "check the port in the kubeconfig"}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return &fault{what: "%s refused the handshake", detail: op.Err.Error(),
			remedy: "check the client certificate in the kubeconfig"}
	}
	return nil
}

func certificateFault(err error) *fault {
	f := &fault{what: "the certificate of %s is not trusted", detail: "no known authority signed it",
		remedy: "put the server's CA in the kubeconfig"}
	if mismatch, ok := errors.AsType[x509.HostnameError](err); ok {
		f.detail, f.remedy = steady(mismatch.Error()), "use a name that it has, or set tls-server-name in the kubeconfig"
	}
	// The error's own text has the current time in it.
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		f.detail, f.remedy = "it has expired or is not valid yet", "renew it, or correct this machine's clock"
	}
	return f
}
