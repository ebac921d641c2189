package main

import (
	_ "embed"
	"fmt"

	"github.com/kcp-syncer/syncer/test/lab"
)

const target, namespace = "east", "shop"

var (
	//go:embed shop.yaml
	shopManifest string
	//go:embed web.yaml
	webManifest string
)

type demo struct {
	lab *lab.Lab
	// noNode says why the cluster has no node, if it has none.
	noNode   error
	up, down side
	agent    agent
}

func (d *demo) steps() []func() error {
	return []func() error{d.join, d.deploy, d.showRewrite, d.runProgram, d.showStatus}
}

func (d *demo) sides() []side { return []side{d.up, d.down} }

func (d *demo) join() error {
	heading("1. The agent joins an empty kcp workspace to a cluster")
	workspace, err := d.lab.KCP.NewWorkspace("demo")
	if err != nil {
		return err
	}
	d.up = side{Endpoint: workspace.Endpoint, name: "kcp", namespace: namespace}
	d.down = side{Endpoint: d.lab.Cluster.Endpoint, name: "cluster"}

	if d.agent, err = startAgent(d.lab, d.up, d.down, target); err != nil {
		return err
	}
	if _, err := d.agent.await(d.up, "wait", "synctarget/"+target, "--for=condition=Ready", "--timeout=5s"); err != nil {
		return err
	}
	if _, err := d.agent.await(d.up, "get", "deployments"); err != nil {
		return err
	}
	return d.up.show("", "get", "synctargets")
}

func (d *demo) deploy() error {
	heading("2. A user labels a namespace in kcp and creates a Deployment in it")
	if err := d.up.showAll([]string{"create", "namespace", namespace}, []string{"label", "namespace", namespace, "kcp-syncer.dev/target=" + target}); err != nil {
		return err
	}
	fmt.Printf("\nThe ServiceAccount clerk may only get and create ConfigMaps. The Deployment is an ordinary one:\n\n%s\n", webManifest)
	return d.up.show(shopManifest+"---\n"+webManifest, "apply", "-f", "-")
}

func (d *demo) showRewrite() error {
	var err error
	d.down.namespace, err = d.agent.await(d.down, "get", "deployments", "--all-namespaces", "-o", "jsonpath={.items[0].metadata.namespace}")
	if err != nil {
		return err
	}
	heading("3. The cluster has a copy in the namespace " + d.down.namespace + ", with a PodSpec that points at kcp")
	original, err := d.up.deployment()
	if err != nil {
		return err
	}
	copied, err := d.down.deployment()
	if err != nil {
		return err
	}
	printChanges(original.Spec.Template.Spec, copied.Spec.Template.Spec)
	return nil
}

func (d *demo) runProgram() error {
	heading("4. The program, a stock kubectl, talks to kcp as its own ServiceAccount")
	start := d.inPod
	if d.noNode != nil {
		start = d.asLocalProcess
	}
	kubectl, err := start()
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"},
		{"get", "configmap", "order", "-o", "jsonpath={.data.item}"},
		{"create", "configmap", "receipt", "--from-literal=item=tea"},
	} {
		if err := show("program", kubectl(args...), args); err != nil {
			return err
		}
	}
	if err := showRefusal("program", kubectl, "get", "secrets"); err != nil {
		return err
	}
	return d.up.show("", "get", "configmap", "receipt")
}

func (d *demo) showStatus() error {
	heading("5. The status is back in kcp")
	if err := d.up.show("", "rollout", "status", "deployment/web", "--timeout=3m"); err != nil {
		return err
	}
	return d.up.show("", "get", "deployments")
}
