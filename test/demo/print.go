package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func heading(text string) { fmt.Printf("\n%s\n%s\n", text, strings.Repeat("=", len(text))) }

func prompt(where, command string) { fmt.Printf("\n%s$ %s\n", where, command) }

// typed joins arguments, with quotes around those that a shell would take apart.
func typed(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		if strings.ContainsAny(word, ` "\*[`) {
			words[i] = "'" + word + "'"
		}
	}
	return strings.Join(words, " ")
}

// show prints a kubectl command as a user would type it, and then its output.
func show(where string, cmd *exec.Cmd, args []string) error {
	prompt(where, "kubectl "+typed(args))
	out, err := cmd.CombinedOutput()
	fmt.Println(strings.TrimSpace(string(out)))
	if err != nil {
		return fmt.Errorf("kubectl %s: %w", typed(args), err)
	}
	return nil
}

// showRefusal is show for a command that the server must forbid.
func showRefusal(where string, kubectl program, args ...string) error {
	prompt(where, "kubectl "+typed(args))
	out, _ := kubectl(args...).CombinedOutput()
	answer, _, _ := strings.Cut(string(out), "\n")
	if !strings.Contains(answer, "Forbidden") {
		return fmt.Errorf("kcp should have forbidden that, and answered: %s", out)
	}
	fmt.Println(answer)
	return nil
}

// printChanges shows how two PodSpecs differ in what decides whom a program talks to. A plain diff would bury
// that under the cluster's defaults.
func printChanges(original, copied corev1.PodSpec) {
	before, after := identityOf(original), identityOf(copied)
	fmt.Println()
	for _, line := range before {
		if !slices.Contains(after, line) {
			fmt.Println("-", line)
		}
	}
	for _, line := range after {
		if !slices.Contains(before, line) {
			fmt.Println("+", line)
		}
	}
}

func identityOf(pod corev1.PodSpec) []string {
	var lines []string
	if pod.ServiceAccountName != "" {
		lines = append(lines, "serviceAccountName: "+pod.ServiceAccountName)
	}
	if automount := pod.AutomountServiceAccountToken; automount != nil {
		lines = append(lines, fmt.Sprint("automountServiceAccountToken: ", *automount))
	}
	for _, volume := range pod.Volumes {
		if volume.Secret != nil {
			lines = append(lines, fmt.Sprintf("volume %s: the Secret %s", volume.Name, volume.Secret.SecretName))
		}
	}
	for _, container := range pod.Containers {
		for _, mount := range container.VolumeMounts {
			lines = append(lines, fmt.Sprintf("container %s: mounts %s at %s", container.Name, mount.Name, mount.MountPath))
		}
		for _, variable := range container.Env {
			lines = append(lines, fmt.Sprintf("container %s: %s=%s", container.Name, variable.Name, variable.Value))
		}
	}
	return lines
}
