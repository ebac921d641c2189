package tekton

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kcp-syncer/syncer/test/lab"
)

// Namespace is where Tekton's manifests put its Deployments.
const Namespace = "tekton-pipelines"

var (
	ownImage   = regexp.MustCompile(`ko://` + regexp.QuoteMeta(project) + `/cmd/(\w+)`)
	shellImage = regexp.MustCompile(`("-shell-image", )"[^"]+"`)
)

// Manifest returns Tekton's manifests, without the remote resolvers, and with the lab's names for the images.
func (r Release) Manifest() (string, error) {
	var documents []string
	err := filepath.WalkDir(filepath.Join(r.dir, "config"), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "resolvers":
			return fs.SkipDir
		case filepath.Ext(path) != ".yaml":
			return nil
		}
		text, err := os.ReadFile(path)
		documents = append(documents, string(text))
		return err
	})
	manifest := ownImage.ReplaceAllString(strings.Join(documents, "\n---\n"), imageOf("$1"))
	return shellImage.ReplaceAllString(manifest, `$1"`+lab.BusyboxImage+`"`), err
}

// Recipe returns the arguments of the kubectl commands that install a manifest in a workspace, and run its
// controller on a target. Nothing is placed before the last one, so the webhook never starts.
func Recipe(manifestFile, target string) [][]string {
	const label, webhook = "kcp-syncer.dev/target=", "tekton-pipelines-webhook"
	return [][]string{
		{"apply", "--server-side", "-f", manifestFile},
		// kcp's garbage collector may ask for any served version, and gets nowhere if that takes the webhook.
		{"patch", "crd", "tasks.tekton.dev", "taskruns.tekton.dev", "pipelines.tekton.dev", "pipelineruns.tekton.dev",
			"stepactions.tekton.dev", "resolutionrequests.resolution.tekton.dev",
			"--type=merge", "--patch", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`},
		{"label", "deployment/" + webhook, "service/" + webhook, "hpa/" + webhook, label},
		{"label", "deployment/tekton-events-controller", label},
		{"label", "namespace", Namespace, label + target},
	}
}
