package main

import "testing"

func TestRenderKeepsToTheRulesOfIsolation(t *testing.T) {
	pod := func(spec string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a}], " + spec + "}}"
	}
	const (
		ingress  = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i}, spec: {defaultBackend: {service: {name: s}}, rules: [{host: a.test}]}}"
		external = "\n---\n{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {type: ExternalName, externalName: db.other.svc}}"
		nfs      = "volumes: [{name: v, nfs: {server: a, path: /}}]"
	)
	strict := renderConfig(t, "workspaceDefaults: {hosts: [b.test], priorityClasses: [low], nodeSelector: {pool: a}}")
	checkRender(t, map[string]renderCase{
		"a remote volume":     {input: pod(nfs), stderr: "refused: spec: the volume v is of type nfs", fails: true},
		"when privileged":     {input: pod(nfs), args: "--pod-security-level privileged", stdout: "nfs:"},
		"a system class":      {input: pod("priorityClassName: system-node-critical"), stderr: "may not use", fails: true},
		"a listed class":      {input: pod("priorityClassName: low"), args: strict, stdout: "nodeSelector:\n    pool: a\n"},
		"another pool":        {input: pod("nodeSelector: {pool: b}"), args: strict, stderr: "on nodes with pool=a", fails: true},
		"any host":            {input: ingress, stdout: "host: a.test"},
		"a host not its own":  {input: ingress, args: strict, stderr: "refused: the host a.test is not among", fails: true},
		"a name to somewhere": {input: ingress + external, stderr: "Ingress i: refused: the Ingress i leads to the Service s of type ExternalName", stdout: "kind: Service", fails: true},
	})
}
