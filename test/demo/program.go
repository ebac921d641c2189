package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/test/standin"
)

const credentialsDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// A program makes the command that runs kubectl with the Pod's credentials.
type program func(args ...string) *exec.Cmd

func (d *demo) inPod() (program, error) {
	if _, err := d.agent.await(d.down, "wait", "deployment/web", "--for=condition=Available", "--timeout=5s"); err != nil {
		return nil, err
	}
	return func(args ...string) *exec.Cmd {
		return d.down.kubectl(append([]string{"exec", "deployment/web", "--", "kubectl"}, args...)...)
	}, d.down.show("", "get", "pods", "-o", "wide")
}

func (d *demo) asLocalProcess() (program, error) {
	fmt.Printf("There is no real Pod, because %v.\n"+
		"The program runs as a local process with the files that the Pod would mount,\n"+
		"and the demo writes the status that the cluster's controllers would.\n", d.noNode)
	copied, err := d.down.deployment()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(d.lab.Dir, "pod")
	if err := d.mount(copied.Spec.Template.Spec, dir); err != nil {
		return nil, err
	}
	err = standin.RollOut(context.Background(), d.down.client(), copied)
	return func(args ...string) *exec.Cmd {
		cmd := d.lab.Command(d.lab.Bin("kubectl"), args...)
		cmd.Env = append(cmd.Env, "KUBECONFIG="+filepath.Join(dir, "kubeconfig"), "HOME="+dir)
		return cmd
	}, err
}

// mount does the kubelet's work in another folder, to which it makes the kubeconfig refer.
func (d *demo) mount(pod corev1.PodSpec, dir string) error {
	if len(pod.Volumes) != 1 || pod.Volumes[0].Secret == nil {
		return errors.New("the copy does not mount one Secret")
	}
	text, err := d.agent.await(d.down, "get", "secret", pod.Volumes[0].Secret.SecretName, "-o", "json")
	if err != nil {
		return err
	}
	var secret corev1.Secret
	if err := errors.Join(json.Unmarshal([]byte(text), &secret), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	for name, content := range secret.Data {
		moved := strings.ReplaceAll(string(content), credentialsDir, dir)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(moved), 0o600); err != nil {
			return err
		}
	}
	return nil
}
