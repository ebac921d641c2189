package lab

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

// errUnavailable marks a download that did not arrive, as opposed to one that arrived and is wrong.
var errUnavailable = errors.New("no download")

// download saves a program that matches the checksum published beside it.
func download(url, path string) error {
	checksum, err := readURL(url + ".sha256")
	if err != nil {
		return err
	}
	return downloadChecked(url, strings.TrimSpace(string(checksum)), path)
}

func downloadChecked(url, checksum, path string) error {
	say("downloading %s", url)
	content, err := readURL(url)
	if err != nil {
		return err
	}
	digest := sha256.Sum256(content)
	if got := hex.EncodeToString(digest[:]); got != checksum {
		return fmt.Errorf("%s has the checksum %s, not %s", url, got, checksum)
	}
	return os.WriteFile(path, content, 0o755)
}

func readURL(url string) ([]byte, error) {
	// A firewall may take the connection and never answer.
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 30 * time.Second
	defer transport.CloseIdleConnections()
	body, err := open(&http.Client{Transport: transport}, url)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnavailable, err)
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", errUnavailable, url, err)
	}
	return content, nil
}
