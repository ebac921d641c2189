package pack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

var binaries = []Binary{
	{OS: "linux", Arch: "amd64", Content: []byte("for amd64")},
	{OS: "linux", Arch: "arm64", Content: []byte("for arm64")},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// untar returns each entry's content, or a link's target.
func untar(archive io.Reader) map[string]string {
	files := map[string]string{}
	for r := tar.NewReader(archive); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[must(header, err).Name] = header.Linkname + string(must(io.ReadAll(r)))
	}
}

func openImage(t *testing.T, archive []byte) v1.ImageIndex {
	dir := t.TempDir()
	for name, content := range untar(bytes.NewReader(archive)) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	top := must(layout.ImageIndexFromPath(dir))
	return must(top.ImageIndex(must(top.IndexManifest()).Manifests[0].Digest))
}

func TestImageHoldsEachPlatformsBinary(t *testing.T) {
	index := openImage(t, must(Image("example.com/syncer:1", binaries...)))
	for i, binary := range binaries {
		entry := must(index.IndexManifest()).Manifests[i]
		image := must(index.Image(entry.Digest))
		config, files := must(image.ConfigFile()), untar(mutate.Extract(image))
		want := []string{"linux/" + binary.Arch, binary.Arch, "65532:65532", "/syncer", string(binary.Content)}
		got := []string{entry.Platform.String(), config.Architecture, config.Config.User, config.Config.Entrypoint[0], files["syncer"]}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("platform, user, entrypoint and binary (-want +got):\n%s", diff)
		}
		if !x509.NewCertPool().AppendCertsFromPEM([]byte(files["etc/ssl/certs/ca-certificates.crt"])) {
			t.Errorf("the image for %s has no CA roots", binary.Arch)
		}
	}
}

func TestImageIsReproducible(t *testing.T) {
	if !bytes.Equal(must(Image("example.com/syncer:1", binaries...)), must(Image("example.com/syncer:1", binaries...))) {
		t.Error("two archives of the same binaries differ")
	}
}

func TestArchiveHoldsThePluginAndTheLicence(t *testing.T) {
	got := untar(must(gzip.NewReader(bytes.NewReader(must(Archive(binaries[0], []byte("terms")))))))
	want := map[string]string{"LICENSE": "terms", "syncer": "for amd64", "kubectl-syncer": "syncer", "kubectl_complete-syncer": "syncer"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the archive (-want +got):\n%s", diff)
	}
}
