package main

import (
	"encoding/json"
	"os/exec"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kcp-syncer/syncer/test/lab"
)

// side is the demo's namespace in kcp or in the cluster.
type side struct {
	*lab.Endpoint
	name, namespace string
}

func (s side) kubectl(args ...string) *exec.Cmd {
	return s.Kubectl(append([]string{"--namespace=" + s.namespace}, args...)...)
}

// client is for what the demo does unseen.
func (s side) client() kubernetes.Interface { return kubernetes.NewForConfigOrDie(s.Config()) }

func (s side) show(input string, args ...string) error {
	cmd := s.kubectl(args...)
	cmd.Stdin = strings.NewReader(input)
	return show(s.name, cmd, args)
}

func (s side) showAll(commands ...[]string) error {
	for _, args := range commands {
		if err := s.show("", args...); err != nil {
			return err
		}
	}
	return nil
}

func (s side) deployment() (*appsv1.Deployment, error) {
	text, err := lab.Output(s.kubectl("get", "deployment/web", "-o", "json"))
	if err != nil {
		return nil, err
	}
	var d appsv1.Deployment
	return &d, json.Unmarshal([]byte(text), &d)
}
