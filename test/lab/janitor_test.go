package lab

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const ownerVariable = "JANITOR_TEST_FOLDER"

func TestMain(m *testing.M) {
	if folder := os.Getenv(ownerVariable); folder != "" {
		fmt.Println(own(folder))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// own plays a program with a lab. Its server shares its output, which therefore ends only when both have.
func own(folder string) error {
	j, err := startJanitor(folder)
	if err != nil {
		return err
	}
	defer j.finish()
	server := j.command("sh", "-c", "echo started; exec sleep 300")
	server.Stdout = os.Stdout
	return server.Run()
}

func TestJanitorCleansUpAfterASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			folder := filepath.Join(t.TempDir(), "lab")
			if err := os.MkdirAll(filepath.Join(folder, "data"), 0o755); err != nil {
				t.Fatal(err)
			}
			owner, output := startOwner(t, folder)

			// A terminal signals the whole group.
			if err := syscall.Kill(-owner.Process.Pid, signal); err != nil {
				t.Fatal(err)
			}
			if _, err := io.ReadAll(output); err != nil {
				t.Fatalf("the server is still running: %v", err)
			}
			_ = owner.Wait()
			for deadline := time.Now().Add(patience); exists(folder); time.Sleep(pollInterval) {
				if time.Now().After(deadline) {
					t.Fatal("the folder is still there")
				}
			}
		})
	}
}

func startOwner(t *testing.T, folder string) (*exec.Cmd, io.Reader) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	t.Cleanup(func() { r.Close() })

	owner := exec.Command(os.Args[0])
	owner.Env, owner.Stdout = append(os.Environ(), ownerVariable+"="+folder), w
	owner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(r.SetReadDeadline(time.Now().Add(patience)), owner.Start()); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(r).ReadString('\n'); line != "started\n" {
		t.Fatalf("the owner said %q: %v", line, err)
	}
	return owner, r
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
