package lab

import "path/filepath"

// Etcd stores the data of one API server.
type Etcd struct {
	*Process
	URL string
}

func (l *Lab) startEtcd(dir string) (*Etcd, error) {
	clientPort, err := l.FreePort()
	if err != nil {
		return nil, err
	}
	peerPort, err := l.FreePort()
	if err != nil {
		return nil, err
	}
	client, peer := "http://127.0.0.1:"+clientPort, "http://127.0.0.1:"+peerPort
	process, err := l.startServer(dir, "etcd", func() error { return Access{URL: client}.Probe("/health") },
		"--data-dir="+filepath.Join(dir, "etcd"),
		"--listen-client-urls="+client,
		"--advertise-client-urls="+client,
		"--listen-peer-urls="+peer,
		"--initial-advertise-peer-urls="+peer,
		"--initial-cluster=default="+peer,
		"--unsafe-no-fsync",
		"--log-level=warn",
	)
	return &Etcd{Process: process, URL: client}, err
}
