package tekton

import (
	"path/filepath"

	"github.com/kcp-syncer/syncer/test/lab"
)

func imageOf(program string) string { return "lab.invalid/tekton/" + program + ":1" }

// Import gives a node the images of the controller, of the webhook, and of what the controller adds to its Pods.
func (r Release) Import(node *lab.Node) error {
	for _, program := range []string{"controller", "entrypoint", "nop", "webhook", "workingdirinit"} {
		if err := node.Import(r.image(program)); err != nil {
			return err
		}
	}
	return nil
}

func (r Release) image(program string) lab.Image {
	path, local := "/ko-app/"+program, filepath.Join(r.dir, program)
	files := map[string]string{path: local}
	if program == "nop" {
		// Tekton stops a sidecar by giving it this image, in which its script must find no shell.
		files["/bin/sh"] = local
	}
	return lab.Image{Name: imageOf(program), Files: files, Entrypoint: []string{path}}
}
