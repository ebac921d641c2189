package lab

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestDownloadKeepsOnlyWhatMatchesItsChecksum(t *testing.T) {
	checksum := fmt.Appendf(nil, "%x\n", sha256.Sum256([]byte("program")))
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"good":           {Data: []byte("program")},
		"good.sha256":    {Data: checksum},
		"damaged":        {Data: []byte("progr")},
		"damaged.sha256": {Data: checksum},
		"unsummed":       {Data: []byte("program")},
	}))
	defer server.Close()

	for name, want := range map[string]bool{"good": true, "damaged": false, "unsummed": false} {
		path := filepath.Join(t.TempDir(), name)
		err := download(server.URL+"/"+name, path)
		_, missing := os.Stat(path)
		if (err == nil) != want || (missing == nil) != want {
			t.Errorf("%s: the download gave %v and the file %v; want success: %t", name, err, missing, want)
		}
	}
}
