package node

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// debugger runs kubectl's streaming commands against the container "app", over one protocol.
type debugger struct {
	t          *testing.T
	env        *harness.Env
	user       *harness.Side
	websockets bool
}

func (d debugger) kubectl(args ...string) *exec.Cmd {
	cmd := d.user.Endpoint.Kubectl(append([]string{"--namespace=" + d.user.Namespace}, args...)...)
	cmd.Env = append(cmd.Environ(),
		fmt.Sprint("KUBECTL_REMOTE_COMMAND_WEBSOCKETS=", d.websockets), fmt.Sprint("KUBECTL_PORT_FORWARD_WEBSOCKETS=", d.websockets))
	return cmd
}

func (d debugger) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// expectProtocol reads what kubectl -v=6 logs, since it falls back on SPDY, which is a POST, without a word.
func (d debugger) expectProtocol(log string) {
	d.t.Helper()
	if spdy := strings.Contains(log, "POST"); spdy == d.websockets {
		d.t.Errorf("kubectl used the other protocol:\n%s", log)
	}
}

func (d debugger) expectExec(ref string) {
	var stderr strings.Builder
	cmd := d.kubectl("exec", ref, "-v=6", "-i", "-c", "app", "--", "sh", "-c", "tr a-z A-Z; echo failing | rev >&2; exit 7")
	cmd.Stdin, cmd.Stderr = strings.NewReader("input"), &stderr
	stdout, _ := cmd.Output()
	harness.Equal(d.t, "the exit code", cmd.ProcessState.ExitCode(), 7)
	harness.Equal(d.t, "the output", string(stdout), "INPUT")
	harness.Includes(d.t, "the errors", stderr.String(), "gniliaf")
	d.expectProtocol(stderr.String())
}

// expectTerminal has script give kubectl a terminal.
func (d debugger) expectTerminal(ref string) {
	kubectl := d.kubectl("exec", ref, "-it", "-c", "app", "--", "sh")
	cmd := d.env.Lab.Command("script", "-qec", strings.Join(kubectl.Args, " "), os.DevNull)
	cmd.Env = kubectl.Env
	shell := converse(d.t, cmd)
	shell.say("test -t 0 && echo terminal $((6*7))")
	shell.await("terminal 42")
}

func (d debugger) expectAttach(ref string) {
	app, word := converse(d.t, d.kubectl("attach", ref, "-v=6", "-i", "-c", "app")), strings.ToLower(rand.Text())
	app.await("tick")
	app.say(word)
	app.await("got " + word)
	d.expectProtocol(app.heard.String())
}

func (d debugger) expectCopy(pod string) {
	content, back := strings.Repeat(rand.Text(), 100_000), d.env.File("back", "")
	for _, way := range [][2]string{{d.env.File("there", content), pod + ":/data/file"}, {pod + ":/data/file", back}} {
		_, err := lab.Output(d.kubectl("cp", "-c", "app", way[0], way[1]))
		d.must(err)
	}
	copied, err := os.ReadFile(back)
	d.must(err)
	harness.Equal(d.t, "the file came back whole", string(copied) == content, true)
}

func (d debugger) expectPortForward(ref string) {
	forwarder := converse(d.t, d.kubectl("port-forward", ref, "-v=6", "--address=127.0.0.1", ":8080"))
	request, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, "http://"+forwarder.await(`Forwarding from (\S+)`)[1], http.NoBody)
	d.must(err)
	answer, err := (&http.Client{Timeout: harness.Patience}).Do(request)
	d.must(err)
	page, err := io.ReadAll(answer.Body)
	d.must(errors.Join(err, answer.Body.Close()))
	harness.Equal(d.t, "the page", string(page), "served\n")
	d.expectProtocol(forwarder.heard.String())
}

// conversation is a command that runs until the test ends.
type conversation struct {
	t      *testing.T
	input  io.Writer
	output *bufio.Scanner
	heard  strings.Builder
}

func converse(t *testing.T, cmd *exec.Cmd) *conversation {
	t.Helper()
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	limit := time.AfterFunc(harness.Patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		limit.Stop()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return &conversation{t: t, input: input, output: bufio.NewScanner(output)}
}

func (c *conversation) say(line string) {
	c.t.Helper()
	if _, err := fmt.Fprintln(c.input, line); err != nil {
		c.t.Fatal(err)
	}
}

// await reads up to a line that matches a regular expression, and returns the submatches.
func (c *conversation) await(pattern string) []string {
	c.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for c.output.Scan() {
		fmt.Fprintln(&c.heard, c.output.Text())
		if found := wanted.FindStringSubmatch(c.output.Text()); found != nil {
			return found
		}
	}
	c.t.Fatalf("the command ended with no line like %q:\n%s", pattern, &c.heard)
	return nil
}
