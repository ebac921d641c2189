package lab

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	releasedKCPVersion = "0.32.3"
	kcpReleasesURL     = "https://github.com/kcp-dev/kcp/releases/download"
)

// installKCPReleaseOr calls build only if the release cannot be had. One that fails its checksum is an error.
func (l *Lab) installKCPReleaseOr(build func() error) error {
	dir, err := Cached("kcp-release-"+releasedKCPVersion, func(dir string) error {
		return downloadKCP(cmp.Or(os.Getenv("KCP_RELEASES_URL"), kcpReleasesURL), dir)
	})
	switch {
	case errors.Is(err, errUnavailable):
		say("%v", err)
		say("using kcp %s, built from source, because the release of %s cannot be had", pinnedKCPVersion, releasedKCPVersion)
		return build()
	case err != nil:
		return err
	}
	say("using kcp %s, the official release, which matched its checksum", releasedKCPVersion)
	return os.Symlink(filepath.Join(dir, "bin", "kcp"), l.Bin("kcp"))
}

// downloadKCP puts the release's bin/kcp into a folder.
func downloadKCP(releasesURL, dir string) error {
	release := strings.TrimSuffix(releasesURL, "/") + "/v" + releasedKCPVersion + "/"
	name := fmt.Sprintf("kcp_%s_%s_%s.tar.gz", releasedKCPVersion, runtime.GOOS, runtime.GOARCH)
	checksum, err := listedChecksum(release+"kcp_"+releasedKCPVersion+"_checksums.txt", name)
	if err != nil {
		return err
	}
	archive := filepath.Join(dir, name)
	if err := downloadChecked(release+name, checksum, archive); err != nil {
		return err
	}
	defer os.Remove(archive)
	return runAll([]string{"tar", "-C", dir, "-xzf", archive, "bin/kcp"})
}

// listedChecksum finds a file in a list that has the form of sha256sum's output.
func listedChecksum(url, name string) (string, error) {
	list, err := readURL(url)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(list)) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == name {
			return fields[0], nil
		}
	}
	return "", fmt.Errorf("%w: %s does not list %s", errUnavailable, url, name)
}
