// Package tekton builds Tekton Pipelines from its source, for the tests. The module in
// test/lab/servers/tekton pins the version. The programs are Tekton's own, and so are the manifests, apart from the
// names of images.
package tekton

import (
	"regexp"

	"github.com/kcp-syncer/syncer/test/lab"
)

// Namespace is where Tekton's manifests put its Deployments.
const Namespace = "tekton-pipelines"

const module = "github.com/tektoncd/pipeline"

var (
	ownImage   = regexp.MustCompile(`ko://` + regexp.QuoteMeta(module) + `/cmd/(\w+)`)
	shellImage = regexp.MustCompile(`("-shell-image", )"[^"]+"`)
)

// Release is a build of Tekton.
type Release struct{ project lab.Project }

// Build returns the release, which it compiles on first use. Call it before lab.Main.
func Build() (Release, error) {
	project, err := lab.BuildProject("tekton", module)
	return Release{project}, err
}

// Manifest returns Tekton's manifests, without the remote resolvers, and with the lab's names for the images.
func (r Release) Manifest() (string, error) {
	manifest, err := r.project.Manifests("pipeline", "resolvers")
	manifest = ownImage.ReplaceAllString(manifest, r.project.ImageName("$1"))
	return shellImage.ReplaceAllString(manifest, `$1"`+lab.BusyboxImage+`"`), err
}

// Import gives a node the images of Tekton's Deployments, and of what the controller adds to its Pods.
func (r Release) Import(node *lab.Node) error {
	for _, program := range []string{"controller", "entrypoint", "events", "nop", "webhook", "workingdirinit"} {
		image := r.project.Image(program, "/ko-app/"+program)
		if program == "nop" {
			// Tekton stops a sidecar by giving it this image, in which its script must find no shell.
			image.Files["/bin/sh"] = image.Files["/ko-app/nop"]
		}
		if err := node.Import(image); err != nil {
			return err
		}
	}
	return nil
}
