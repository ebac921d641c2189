package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// String names the workspace in logs, by all that tells it apart from the others.
func (w Workspace) String() string {
	var details []string
	if w.Context != "" {
		details = append(details, "context "+w.Context)
	}
	if w.Path != "" {
		details = append(details, "path "+w.Path)
	}
	if len(details) == 0 {
		return w.Kubeconfig
	}
	return fmt.Sprintf("%s (%s)", w.Kubeconfig, strings.Join(details, ", "))
}

// ListWorkspaces returns the workspaces to serve now, sorted, with the global settings filled in. Each file
// of FromKubeconfig is one, unless entries of Workspaces name that file: then those are. An entry for a file
// in one of the folders comes and goes with that file; any other missing path is an error.
func (o Options) ListWorkspaces() ([]Workspace, error) {
	return o.listWorkspaces(unreadable)
}

// ListEachWorkspace is ListWorkspaces, but takes a path that cannot be read for a workspace's file, which then fails alone.
func ListEachWorkspace(o Options) ([]Workspace, error) {
	return o.listWorkspaces(func(string, error) error { return nil })
}

func (o Options) listWorkspaces(judge func(path string, err error) error) ([]Workspace, error) {
	found, err := findKubeconfigs(o.FromKubeconfig, judge)
	if err != nil {
		return nil, err
	}
	if o.overridesKubeconfig() && len(found.folders) > 0 {
		return nil, errSingleKubeconfig
	}
	others, err := o.otherWorkspaces(found, judge)
	if err != nil {
		return nil, err
	}
	list := append(o.workspacesOf(found), others...)
	for i := range list {
		list[i] = o.WithDefaults(list[i])
	}
	if o.NamespaceMapping == MappingSame && len(list) > 1 {
		return nil, errSameMapping
	}
	slices.SortFunc(list, func(a, b Workspace) int {
		return cmp.Or(cmp.Compare(a.Kubeconfig, b.Kubeconfig), cmp.Compare(a.Context, b.Context), cmp.Compare(a.Path, b.Path))
	})
	// Filling in FromContext or FromCluster can make two entries the same.
	if err := validateWorkspaces(list); err != nil {
		return nil, err
	}
	return list, nil
}

// WithDefaults returns w with the settings that all workspaces share filled in.
func (o Options) WithDefaults(w Workspace) Workspace {
	w.PodSecurityLevel = cmp.Or(w.PodSecurityLevel, o.PodSecurityLevel)
	w.NamespaceLabels = overlay(o.WorkspaceDefaults.NamespaceLabels, w.NamespaceLabels)
	w.ServiceAccounts = overlay(o.WorkspaceDefaults.ServiceAccounts, w.ServiceAccounts)
	w.MaxNamespaces = cmp.Or(w.MaxNamespaces, o.WorkspaceDefaults.MaxNamespaces)
	w.Objects = slices.Concat(o.WorkspaceDefaults.Objects, w.Objects)
	w.Isolation = w.withDefaults(o.WorkspaceDefaults.Isolation)
	return w
}

func overlay[T any](defaults, own map[string]T) map[string]T {
	if len(defaults) == 0 {
		return own
	}
	merged := maps.Clone(defaults)
	maps.Copy(merged, own)
	return merged
}

// workspacesOf returns the workspaces of the files found.
func (o Options) workspacesOf(found kubeconfigs) []Workspace {
	entries := map[string][]Workspace{}
	for _, w := range o.Workspaces {
		key := absolute(w.Kubeconfig)
		entries[key] = append(entries[key], w)
	}
	var list []Workspace
	for key, file := range found.files {
		if len(entries[key]) == 0 {
			entries[key] = []Workspace{{}}
		}
		for _, w := range entries[key] {
			w.Kubeconfig = file
			w.Context = cmp.Or(w.Context, o.FromContext)
			w.Path = cmp.Or(w.Path, o.FromCluster)
			list = append(list, w)
		}
	}
	return list
}

// otherWorkspaces returns the entries whose files FromKubeconfig does not cover.
func (o Options) otherWorkspaces(found kubeconfigs, judge func(string, error) error) ([]Workspace, error) {
	var list []Workspace
	for _, w := range o.Workspaces {
		key := absolute(w.Kubeconfig)
		if _, covered := found.files[key]; covered {
			continue
		}
		_, err := os.Stat(key)
		if errors.Is(err, fs.ErrNotExist) && found.folders[filepath.Dir(key)] {
			continue // Taking one credential out of a folder must not hold up the other workspaces.
		} else if err != nil {
			if err := judge(w.Kubeconfig, err); err != nil {
				return nil, err
			}
		}
		list = append(list, w)
	}
	return list, nil
}

// kubeconfigs is what some paths hold, keyed by absolute path so that two spellings count once.
type kubeconfigs struct {
	files   map[string]string // to the path as the user would write it
	folders map[string]bool
}

// findKubeconfigs takes a path that cannot be read for a file, unless judge makes an error of that.
func findKubeconfigs(paths []string, judge func(path string, err error) error) (kubeconfigs, error) {
	found := kubeconfigs{files: map[string]string{}, folders: map[string]bool{}}
	for _, path := range paths {
		if err := found.add(path); err != nil {
			if err := judge(path, err); err != nil {
				return kubeconfigs{}, err
			}
			found.files[absolute(path)] = path
		}
	}
	return found, nil
}

func (k kubeconfigs) add(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	key := absolute(path)
	if !info.IsDir() {
		k.files[key] = path
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	k.folders[key] = true
	for _, entry := range entries {
		if file := filepath.Join(path, entry.Name()); !ignored(entry.Name()) && isRegular(file) {
			k.files[filepath.Join(key, entry.Name())] = file
		}
	}
	return nil
}

// ignored matches what editors and the kubelet (..data) leave beside the real files.
func ignored(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~") ||
		slices.Contains([]string{".bak", ".orig", ".swp", ".tmp", ".lock"}, filepath.Ext(name))
}

// isRegular follows links, of which a Secret's volume consists. One that dangles is a key being removed.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return filepath.Clean(path)
}

func unreadable(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("upstream: kubeconfig %s does not exist: check the path", path)
	}
	return fmt.Errorf("upstream: cannot read a kubeconfig: %w: check the path and its permissions", err)
}

// SingleWorkspace reports whether the options name one workspace, and no folder to which more could come.
func (o Options) SingleWorkspace() bool {
	found, err := findKubeconfigs(o.FromKubeconfig, unreadable)
	list, _ := o.ListWorkspaces()
	return err == nil && len(found.folders) == 0 && len(list) == 1
}
