package connect

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/tools/clientcmd"
)

func TestOpenRefusesBadKubeconfigs(t *testing.T) {
	const server, token = "server: 'https://kcp.test'", "token: " + secret
	good := kubeconfig(server, token)
	edit := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
	for name, tc := range map[string]struct{ text, want string }{
		"empty":            {" \n", "is empty"},
		"too large":        {strings.Repeat("#", maxFileSize+1), "larger than 16 MiB"},
		"a bare token":     {secret, "not YAML or JSON with apiVersion v1"},
		"another kind":     {"{apiVersion: v1, kind: Secret, stringData: {token: " + secret + "}}", "kind Config"},
		"broken YAML":      {edit("kind: Config", "kind: Config: "+secret), "line 2"},
		"a name twice":     {good + "- {name: u, user: {" + token + "}}", `"u" is defined twice`},
		"a wrong type":     {kubeconfig(server, "token: ["+secret+"]"), "users.user.token has a value of the wrong type"},
		"not base64":       {kubeconfig(server, "client-key-data: "+secret+"!"), "not base64"},
		"no contexts":      {"{apiVersion: v1, kind: Config}", "has no contexts"},
		"none is current":  {edit("current-context: main", ""), `no current-context: choose one of ["main"]`},
		"no such context":  {edit("current-context: main", "current-context: x"), `no context "x": choose one of ["main"]`},
		"no such cluster":  {edit("cluster: c,", "cluster: x,"), `lacks cluster "x"`},
		"no such user":     {edit("user: u}", "user: x}"), `lacks user "x"`},
		"no server":        {kubeconfig("", token), "not a plain URL"},
		"no scheme":        {kubeconfig("server: 'kcp.test:6443'", token), "not a plain URL"},
		"password in URL":  {kubeconfig("server: 'https://me:"+secret+"@kcp.test'", ""), "not a plain URL"},
		"bad proxy":        {kubeconfig(server+", proxy-url: 'ftp://me:"+secret+"@proxy.test'", ""), "proxy-url"},
		"missing CA":       {kubeconfig(server+", certificate-authority: gone.crt", token), "gone.crt does not exist"},
		"CA is a folder":   {kubeconfig(server+", certificate-authority: .", token), "not a regular file"},
		"CA is not PEM":    {kubeconfig(server+", certificate-authority-data: AAAA", token), "holds no certificate"},
		"missing token":    {kubeconfig(server, "tokenFile: gone"), "gone does not exist"},
		"wrapped token":    {kubeconfig(server, token+"\n    more"), "in one piece"},
		"half a key pair":  {kubeconfig(server, "client-certificate-data: AAAA"), "client-key"},
		"an auth-provider": {kubeconfig(server, "auth-provider: {name: oidc}"), "exec plug-in"},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, t.TempDir(), "kubeconfig", tc.text)
			_, err := Open(Source{Side: Upstream, Kubeconfig: path})
			checkLine(t, err, "upstream: kubeconfig "+path, tc.want)
		})
	}
}

func TestOpenReadsWindowsFiles(t *testing.T) {
	for name, encode := range map[string]func(string) (string, error){
		"UTF-8 with a mark": unicode.UTF8BOM.NewEncoder().String,
		"UTF-16LE":          unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		"UTF-16BE":          unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, whoami)
			for _, file := range []string{"kubeconfig", "ca.crt", "token"} {
				text := string(must(os.ReadFile(filepath.Join(f.dir, file))))
				f.write(file, must(encode(strings.ReplaceAll(text, "\n", "\r\n"))))
			}
			s := f.open()
			checkCaller(t, s, "first")
			if got := string(s.CA()); got != f.ca {
				t.Errorf("CA is %q, want %q", got, f.ca)
			}
		})
	}
}

func TestServerURL(t *testing.T) {
	for _, tc := range []struct{ server, workspace, want string }{
		{"https://kcp.test/clusters/root/", "", "https://kcp.test/clusters/root"},
		{"https://kcp.test:6443/", "root:team", "https://kcp.test:6443/clusters/root:team"},
		{"https://kcp.test/clusters/root", "root:team", "https://kcp.test/clusters/root:team"},
		{"https://proxy.test/clusters/kcp/clusters/root:a", "root:b", "https://proxy.test/clusters/kcp/clusters/root:b"},
	} {
		if got, err := serverURL(tc.server, tc.workspace); got != tc.want || err != nil {
			t.Errorf("serverURL(%q, %q) = %q, %v; want %q", tc.server, tc.workspace, got, err, tc.want)
		}
	}
}

func TestClusterDefaults(t *testing.T) {
	f := newFixture(t, whoami)
	realDir, realHomeFile, home := serviceAccountDir, clientcmd.RecommendedHomeFile, t.TempDir()
	t.Cleanup(func() { serviceAccountDir, clientcmd.RecommendedHomeFile = realDir, realHomeFile })
	serviceAccountDir, clientcmd.RecommendedHomeFile = f.dir, filepath.Join(home, ".kube", "config")
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")

	check := func(source Source, want string) *Server {
		t.Helper()
		source.Side = Cluster
		s := must(Open(source))
		t.Cleanup(s.Close)
		if s.Config.Host != want {
			t.Fatalf("chose %s, want %s", s.Config.Host, want)
		}
		return s
	}
	naming := func(dir, name, host string) string {
		return write(t, dir, name, kubeconfig("server: 'https://"+host+"'", ""))
	}

	_, err := Open(Source{Side: Cluster})
	checkLine(t, err, "cluster: ", "set --to-kubeconfig")

	if err := os.Mkdir(filepath.Join(home, ".kube"), 0o700); err != nil {
		t.Fatal(err)
	}
	naming(home, ".kube/config", "home.test")
	check(Source{}, "https://home.test")

	list := []string{filepath.Join(home, "gone"), naming(home, "a", "a.test"), naming(home, "b", "b.test")}
	t.Setenv("KUBECONFIG", strings.Join(list, string(filepath.ListSeparator)))
	check(Source{}, "https://a.test")

	broken := write(t, home, "broken", "kind: Config: "+secret)
	t.Setenv("KUBECONFIG", list[1]+string(filepath.ListSeparator)+broken)
	_, err = Open(Source{Side: Cluster})
	checkLine(t, err, "cluster: kubeconfig "+broken+" is malformed")
	t.Setenv("KUBECONFIG", strings.Join(list, string(filepath.ListSeparator)))

	address := must(url.Parse(f.server.URL))
	t.Setenv("KUBERNETES_SERVICE_HOST", address.Hostname())
	t.Setenv("KUBERNETES_SERVICE_PORT", address.Port())
	checkCaller(t, check(Source{}, f.server.URL), "first")
	check(Source{Context: "main"}, "https://a.test")
	check(Source{Kubeconfig: list[2]}, "https://b.test")

	_, err = Open(Source{Side: Upstream})
	checkLine(t, err, "set --from-kubeconfig")
}
