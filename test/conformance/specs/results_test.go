package specs

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

var results = flag.String("results", "", "the folder that gets a file for each spec, with its name, its outcome and its output")

// result is the file of the spec that this process is running.
var result *os.File

var punctuation = regexp.MustCompile(`[^\pL\d]+`)

// takeSpec skips a spec that another process has taken. Several are given the same specs, and the one that creates a spec's file runs it.
func takeSpec() {
	name := strings.Trim(punctuation.ReplaceAllString(ginkgo.CurrentSpecReport().FullText(), "-"), "-")
	var err error
	result, err = os.OpenFile(filepath.Join(*results, name+".txt"), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if errors.Is(err, fs.ErrExist) {
		ginkgo.Skip("another process has taken it")
	}
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
}

func writeResult(spec ginkgo.SpecReport) {
	if result == nil {
		return
	}
	outcome := fmt.Sprintf("%s after %s", spec.State, spec.RunTime.Round(time.Second))
	fmt.Fprintf(os.Stderr, "%s: %s\n", outcome, spec.FullText())
	_, err := fmt.Fprintf(result, "%s\n%s\n%s\n%s\n\n%s", spec.FullText(), outcome, spec.FailureMessage(), spec.FailureLocation(), spec.CombinedOutput())
	err, result = errors.Join(err, result.Close()), nil
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
}
