package pack

import (
	"bytes"
	"compress/gzip"
	"errors"
)

// Archive returns a tar.gz of the binary, the names by which kubectl finds it, and the licence.
func Archive(binary Binary, licence []byte) ([]byte, error) {
	plain, err := tarOf(
		file{name: "LICENSE", mode: 0o644, content: licence},
		file{name: "syncer", mode: 0o755, content: binary.Content},
		file{name: "kubectl-syncer", mode: 0o755, target: "syncer"},
		file{name: "kubectl_complete-syncer", mode: 0o755, target: "syncer"},
	)
	if err != nil {
		return nil, err
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return compressed.Bytes(), err
}
