package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// enterTree makes a folder like a Secret's volume that someone has edited in, and two files beside it.
func enterTree(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	t.Chdir(root)
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.MkdirAll("dir/..data", 0o700))
	must(os.Mkdir("dir/sub", 0o700))
	must(os.Mkdir("empty", 0o700))
	for _, file := range []string{"one", "two", "dir/a", "dir/..data/b", "dir/.a.swp", "dir/a~", "dir/#a#", "dir/a.bak"} {
		must(os.WriteFile(file, nil, 0o600))
	}
	must(os.Symlink("..data/b", "dir/b"))
	must(os.Symlink("..data/removed", "dir/removed"))
	return root
}

func TestListWorkspaces(t *testing.T) {
	root := enterTree(t)
	for name, tc := range map[string]struct {
		options Options
		want    []Workspace
		wantErr string
	}{
		"files and folders, sorted, each once": {
			options: Options{FromKubeconfig: []string{"two", "dir", "empty", "dir/a"}},
			want:    []Workspace{{Kubeconfig: "dir/a"}, {Kubeconfig: "dir/b"}, {Kubeconfig: "two"}},
		},
		"an empty folder": {options: Options{FromKubeconfig: []string{"empty"}}},
		"context and path go to the single file only": {
			options: Options{FromKubeconfig: []string{"one"}, FromContext: "admin", FromCluster: "root:a",
				Workspaces: []Workspace{{Kubeconfig: "two"}}},
			want: []Workspace{{Kubeconfig: "one", Context: "admin", Path: "root:a"}, {Kubeconfig: "two"}},
		},
		"an entry gives its file's settings, however it spells the path": {
			options: Options{FromKubeconfig: []string{"dir"}, PodSecurityLevel: "baseline",
				Workspaces: []Workspace{{Kubeconfig: filepath.Join(root, "dir/b"), PodSecurityLevel: "restricted"}}},
			want: []Workspace{{Kubeconfig: "dir/a", PodSecurityLevel: "baseline"}, {Kubeconfig: "dir/b", PodSecurityLevel: "restricted"}},
		},
		"two entries share a file": {
			options: Options{FromKubeconfig: []string{"one"},
				Workspaces: []Workspace{{Kubeconfig: "one", Path: "root:b"}, {Kubeconfig: "one", Path: "root:a"}}},
			want: []Workspace{{Kubeconfig: "one", Path: "root:a"}, {Kubeconfig: "one", Path: "root:b"}},
		},
		"an entry leaves with its file in a folder": {
			options: Options{FromKubeconfig: []string{"empty"}, Workspaces: []Workspace{{Kubeconfig: "empty/gone"}}},
		},
		"a missing path":  {options: Options{FromKubeconfig: []string{"gone"}}, wantErr: "gone does not exist"},
		"a missing entry": {options: Options{Workspaces: []Workspace{{Kubeconfig: "gone"}}}, wantErr: "gone does not exist"},
		"a context with a folder": {
			options: Options{FromKubeconfig: []string{"dir"}, FromContext: "admin"},
			wantErr: "exactly one --from-kubeconfig",
		},
		"the same names for a folder of two": {
			options: Options{FromKubeconfig: []string{"dir"}, NamespaceMapping: MappingSame},
			wantErr: "one workspace only",
		},
		"entries that the flags make equal": {
			options: Options{FromKubeconfig: []string{"one"}, FromCluster: "root",
				Workspaces: []Workspace{{Kubeconfig: "one"}, {Kubeconfig: "one", Path: "root"}}},
			wantErr: "one (path root) is listed twice",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := tc.options.ListWorkspaces()
			checkError(t, err, tc.wantErr)
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("workspaces (-want +got):\n%s", diff)
			}
		})
	}
}
