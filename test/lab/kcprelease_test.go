package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

func TestKCPIsBuiltOnlyIfItsReleaseCannotBeHad(t *testing.T) {
	const list = "v0.32.3/kcp_0.32.3_checksums.txt"
	name, archive := "kcp_0.32.3_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz", releaseArchive(t, "released")
	// The front proxy's archive has a name that is nearly the same.
	checksums := fmt.Appendf(nil, "%x  kcp-front-proxy%s\n%x  %s\n", sha256.Sum256(nil), name[3:], sha256.Sum256(archive), name)

	for title, c := range map[string]struct {
		list, archive  []byte
		down           bool
		want, wantFail string
	}{
		"the release":               {list: checksums, archive: archive, want: "released"},
		"no server":                 {list: checksums, archive: archive, down: true, want: "built"},
		"no checksums":              {archive: archive, want: "built"},
		"no archive":                {list: checksums, want: "built"},
		"no line for this platform": {list: []byte("<p>Please log in</p>"), archive: archive, want: "built"},
		"another checksum":          {list: checksums, archive: releaseArchive(t, "changed"), wantFail: "has the checksum"},
	} {
		t.Run(title, func(t *testing.T) {
			files := fstest.MapFS{}
			for path, content := range map[string][]byte{list: c.list, "v0.32.3/" + name: c.archive} {
				if content != nil {
					files[path] = &fstest.MapFile{Data: content}
				}
			}
			server := httptest.NewServer(http.FileServerFS(files))
			defer server.Close()
			if c.down {
				server.Close()
			}
			t.Setenv("KCP_RELEASES_URL", server.URL)
			t.Setenv("LAB_CACHE", t.TempDir())

			l := &Lab{Dir: t.TempDir()}
			if err := os.Mkdir(filepath.Dir(l.Bin("kcp")), 0o755); err != nil {
				t.Fatal(err)
			}
			err := l.installKCPReleaseOr(func() error { return os.WriteFile(l.Bin("kcp"), []byte("built"), 0o600) })
			if (err != nil) != (c.wantFail != "") || !strings.Contains(fmt.Sprint(err), c.wantFail) {
				t.Errorf("the error is %v, want %q", err, c.wantFail)
			}
			if got, _ := os.ReadFile(l.Bin("kcp")); string(got) != c.want {
				t.Errorf("the lab's kcp is %q, want %q", got, c.want)
			}
		})
	}
}

func releaseArchive(t *testing.T, program string) []byte {
	files := newTarball()
	files.add(tar.Header{Name: "bin/kcp", Mode: 0o755}, []byte(program))
	plain, tarErr := files.finish()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, writeErr := writer.Write(plain)
	if err := errors.Join(tarErr, writeErr, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}
