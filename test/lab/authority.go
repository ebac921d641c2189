package lab

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"os"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// KeyPair is a certificate and its private key, in PEM.
type KeyPair struct{ Cert, Key []byte }

func (p KeyPair) write(certFile, keyFile string) error {
	return errors.Join(os.WriteFile(certFile, p.Cert, 0o600), os.WriteFile(keyFile, p.Key, 0o600))
}

// authority signs certificates.
type authority struct {
	// file holds pem, which is its own certificate.
	file string
	pem  []byte
	cert *x509.Certificate
	key  crypto.Signer
}

func newAuthority(file string) (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	a := &authority{file: file, key: key}
	if a.cert, err = certutil.NewSelfSignedCACert(certutil.Config{CommonName: rand.Text()}, key); err != nil {
		return nil, err
	}
	if a.pem, err = certutil.EncodeCertificates(a.cert); err != nil {
		return nil, err
	}
	return a, os.WriteFile(file, a.pem, 0o600)
}

func (a *authority) certifyServer(address string) (KeyPair, error) {
	return a.sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: address},
		IPAddresses: []net.IP{net.ParseIP(address)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

func (a *authority) certifyUser(name string, groups ...string) (KeyPair, error) {
	return a.sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

func (a *authority) sign(template *x509.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	template.NotBefore, template.NotAfter, template.KeyUsage = a.cert.NotBefore, a.cert.NotAfter, x509.KeyUsageDigitalSignature
	signed, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return KeyPair{}, err
	}
	certPEM, certErr := certutil.EncodeCertificates(&x509.Certificate{Raw: signed})
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return KeyPair{Cert: certPEM, Key: keyPEM}, errors.Join(certErr, keyErr)
}
