package connect

import (
	"fmt"
	"os"
	"sync"

	certutil "k8s.io/client-go/util/cert"
)

// SystemRoots returns, in PEM, what verifies a server for which no CA is given, or nil if the system keeps that in no
// file. Go's own pool cannot be listed, so this reads the files that fill it.
var SystemRoots = sync.OnceValue(func() []byte {
	for _, file := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if roots, err := certutil.CertsFromFile(file); err == nil {
			encoded, _ := certutil.EncodeCertificates(roots...) // It writes to memory.
			return encoded
		}
	}
	return nil
})

// ReadCA returns only the certificates of the file that a flag names, if any, so that a key beside them is not passed on.
func ReadCA(flag, file string) ([]byte, error) {
	if file == "" {
		return nil, nil
	}
	certificates, err := certutil.CertsFromFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return certutil.EncodeCertificates(certificates...)
}
