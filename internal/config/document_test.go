package config

import "testing"

func TestJSONAsProgramsWriteIt(t *testing.T) {
	const start = `{"apiVersion": "kcp-syncer.dev\/v1alpha1", "kind": "SyncerConfig",` + "\n"
	want := Default()
	want.ToContext = "é😀\"\\ud83d\n"
	checkLoads(t, want, start+`"toContext": "\u00e9\ud83d\ude00\"\\ud83d\n"}`)

	for text, want := range map[string]string{
		start + `"toContext": "\ud83d\ude00\n",` + "\n" + `"workers": 0}`: "3: workers 0",
		start + `"toContext": "caf` + "\xe9" + `"}`:                       "2: this line has bytes that are not text",
		"// Ours\n" + start + `"workers": 1}`:                             "1: neither JSON nor YAML has // comments",
		start + "  // Few\n" + `"workers": 1}`:                            "2: neither JSON nor YAML has // comments",
	} {
		_, err := loadText(t, text)
		checkError(t, err, fileName+":"+want)
	}
}
