package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/kcp-syncer/syncer/test/lab"
	"github.com/kcp-syncer/syncer/test/tekton"
)

// tektonDemo shows a controller that knows nothing of kcp.
type tektonDemo struct {
	*demo
	release tekton.Release
}

// tektonStory builds Tekton, which has to happen before the lab starts.
func tektonStory() (story, error) {
	if err := lab.CheckNode(); err != nil {
		return nil, fmt.Errorf("running Tekton takes real Pods, but %w", err)
	}
	release, err := tekton.Build()
	return func(d *demo) []step {
		t := tektonDemo{d, release}
		return []step{t.startGateway, t.startAgent, t.install, t.runPipeline, t.showPods}
	}, err
}

func (d tektonDemo) startGateway() (err error) {
	if d.gateway, err = d.lab.NewGateway(d.lab.KCP.Root.Kubeconfig); err != nil {
		return err
	}
	prompt("beside kcp", "syncer gateway --from-kubeconfig KCP --listen GATEWAY --webhook-listen ADDRESS ...")
	return d.gateway.Start()
}

func (d tektonDemo) install() error {
	heading("2. A user installs Tekton in kcp, and labels its namespace")
	file := filepath.Join(d.lab.Dir, "release.yaml")
	manifest, err := d.release.Manifest()
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, []byte(manifest), 0o644); err != nil {
		return err
	}
	if err := d.release.Import(d.lab.Node); err != nil {
		return err
	}
	system := d.up
	system.namespace = tekton.Namespace
	return system.showAll(
		[]string{"apply", "--server-side", "-f", file},
		[]string{"label", "namespace", tekton.Namespace, "kcp-syncer.dev/target=" + target},
		[]string{"rollout", "status", "deployment/tekton-pipelines-controller", "--timeout=3m"},
		[]string{"rollout", "status", "deployment/tekton-pipelines-webhook", "--timeout=3m"},
		[]string{"wait", "crd/pipelineruns.tekton.dev", "--for=jsonpath={.spec.conversion.webhook.clientConfig.url}", "--timeout=3m"})
}

func (d tektonDemo) runPipeline() error {
	heading("3. Its webhook fills in a PipelineRun's defaults, and its controller runs that")
	volume, err := tekton.Volume(d.lab)
	if err != nil {
		return err
	}
	if err := d.down.show(volume, "apply", "-f", "-"); err != nil {
		return err
	}
	if err := d.placeNamespace(); err != nil {
		return err
	}
	fmt.Printf("\n%s", tekton.Pipeline)
	if err := d.up.show(tekton.Pipeline, "create", "-f", "-"); err != nil {
		return err
	}
	return d.up.showAll(
		[]string{"get", "pipelinerun/order", "-o", "jsonpath={.spec.timeouts}"},
		[]string{"wait", "pipelinerun/order", "--for=condition=Succeeded", "--timeout=3m"},
		[]string{"get", "pipelinerun/order", "-o", "jsonpath={.status.results}"})
}

func (d tektonDemo) showPods() (err error) {
	heading("4. It made its Pods in kcp, and the cluster ran them")
	d.down.namespace, err = d.await(d.down, "get", "pvc", "--all-namespaces", "-o", "jsonpath={.items[0].metadata.namespace}")
	if err != nil {
		return err
	}
	if err := d.up.show("", "get", "taskruns,pods,pvc"); err != nil {
		return err
	}
	return d.down.show("", "get", "pods,pvc")
}
