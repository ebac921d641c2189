package pack

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// The kubelet can check runAsNonRoot only against a number.
const user = "65532:65532"

// Image returns an OCI archive with one image of that name, for the platform of each binary.
func Image(name string, binaries ...Binary) ([]byte, error) {
	var index v1.ImageIndex = empty.Index
	for _, binary := range binaries {
		image, err := imageOf(binary)
		if err != nil {
			return nil, fmt.Errorf("the image for %s/%s: %w", binary.OS, binary.Arch, err)
		}
		platform := &v1.Platform{OS: binary.OS, Architecture: binary.Arch}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return archiveOf(name, index)
}

func imageOf(binary Binary) (v1.Image, error) {
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: binary.OS, Architecture: binary.Arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: user, Entrypoint: []string{"/syncer"}},
	})
	if err != nil {
		return nil, err
	}
	content, err := tarOf(
		file{name: "etc/", mode: 0o755},
		file{name: "etc/ssl/", mode: 0o755},
		file{name: "etc/ssl/certs/", mode: 0o755},
		file{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: roots()},
		file{name: "syncer", mode: 0o755, content: binary.Content},
	)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// roots returns Mozilla's certificate authorities, less those trusted only on conditions, which PEM cannot express.
func roots() []byte {
	var text []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func archiveOf(name string, index v1.ImageIndex) ([]byte, error) {
	dir, err := os.MkdirTemp("", "syncer-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return nil, err
	}
	// containerd and Docker read the first of these, and Podman and skopeo the second.
	names := map[string]string{"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name}
	if err := path.AppendIndex(index, layout.WithAnnotations(names)); err != nil {
		return nil, err
	}
	files, err := filesIn(os.DirFS(dir))
	if err != nil {
		return nil, err
	}
	return tarOf(files...)
}

func filesIn(dir fs.FS) ([]file, error) {
	var files []file
	err := fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(dir, name)
		files = append(files, file{name: name, mode: 0o644, content: content})
		return err
	})
	return files, err
}
