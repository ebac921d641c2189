package lab

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// A janitor cleans up after a program that may get no chance to. It is two shells, each blocked on a pipe that
// the kernel closes when the writer dies. The first leads the process group of all that the lab starts, and kills
// that group, itself included. Its death wakes the second, which removes folders.
type janitor struct {
	killer, remover *exec.Cmd
	lifeline        *os.File
}

const killScript = `read -r _; kill -s KILL 0`

// The files of a cgroup cannot be removed, only its folders, and those only once its processes have gone.
const removeScript = `read -r _
for path; do
	tries=100
	while [ -e "$path" ] && [ $((tries -= 1)) -gt 0 ]; do
		rm -rf "$path" || find "$path" -depth -type d -delete || sleep 0.2
	done
done`

func startJanitor(folders ...string) (*janitor, error) {
	remover, killerAlive, err := startWaitingShell(removeScript, folders)
	if err != nil {
		return nil, err
	}
	defer killerAlive.Close()
	killer, lifeline, err := startWaitingShell(killScript, nil, killerAlive)
	if err != nil {
		return nil, err
	}
	return &janitor{killer: killer, remover: remover, lifeline: lifeline}, nil
}

// startWaitingShell returns the shell and the writing end of its input. The shell has a process group of its
// own, which a Ctrl-C does not reach.
func startWaitingShell(script string, args []string, hold ...*os.File) (*exec.Cmd, *os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	cmd := exec.Command("sh", append([]string{"-c", script, "lab-janitor"}, args...)...)
	cmd.Stdin, cmd.ExtraFiles = r, hold
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		w.Close()
		return nil, nil, fmt.Errorf("starting the janitor: %w", err)
	}
	return cmd, w, nil
}

// command returns a command that will not outlive the janitor.
func (j *janitor) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: j.killer.Process.Pid}
	return cmd
}

// finish cleans up now, and returns when that is done.
func (j *janitor) finish() {
	j.lifeline.Close()
	_ = j.killer.Wait()
	_ = j.remover.Wait()
}
