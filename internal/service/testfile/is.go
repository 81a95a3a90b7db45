package testfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"weir/internal/lang/yamlfile"
)

// Is tells a test file from an app file, also one with mistakes. It is named *.test.yaml, or has `app` and `tests`.
func Is(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return false
	}
	if strings.EqualFold(filepath.Ext(strings.TrimSuffix(path, filepath.Ext(path))), ".test") {
		return true
	}
	data, _ := os.ReadFile(path) // whoever loads it reports the error
	file := &yamlfile.File{Name: path}
	root := file.Parse(data)
	if root == nil {
		return false
	}
	entries := file.Entries(root, "the file")
	has := func(key string) bool {
		return slices.ContainsFunc(entries, func(e yamlfile.Entry) bool { return e.Key.Value == key })
	}
	return has("app") && has("tests")
}
