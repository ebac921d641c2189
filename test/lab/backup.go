package lab

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// Backup is a folder with the data of a kcp's root shard. It goes with the lab.
type Backup string

// Backup copies the data of a frozen etcd, as a disk snapshot would.
func (k *KCP) Backup() (Backup, error) {
	dir, err := os.MkdirTemp(k.Dir, "backup-")
	if err != nil {
		return "", err
	}
	if err := k.Etcd.Signal(syscall.SIGSTOP); err != nil {
		return "", err
	}
	err = os.CopyFS(dir, os.DirFS(k.etcdData()))
	return Backup(dir), errors.Join(err, k.Etcd.Signal(syscall.SIGCONT))
}

// Restore stops a kcp of one shard, and starts it with the data of a Backup. An empty folder gives an empty kcp.
func (k *KCP) Restore(backup Backup) error {
	k.Stop()
	if err := errors.Join(os.RemoveAll(k.etcdData()), os.CopyFS(k.etcdData(), os.DirFS(string(backup)))); err != nil {
		return err
	}
	if err := k.Etcd.Start(); err != nil {
		return err
	}
	return k.Server.Start()
}

func (k *KCP) etcdData() string { return filepath.Join(k.Dir, "etcd") }
