package console_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"weir/bench/rig"
	"weir/internal/base/progress"
)

func TestTheBrowserGoesFromTheListOfAppsToEachAndBack(t *testing.T) {
	needBrowser(t)
	r, err := rig.Open(t.Context(), nil, progress.Reporter{})
	must(t, err)
	t.Cleanup(r.Close)
	must(t, r.Cluster.CreateTopic(t.Context(), "shop-in", 2))
	must(t, r.Cluster.CreateTopic(t.Context(), "shop-users", 1))
	dir := t.TempDir()
	for _, name := range []string{"lost", "shop"} {
		text := strings.ReplaceAll(visitsApp, "NAME", name)
		must(t, os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(text), 0o600))
	}
	s := start(t, []string{"HIDDEN=x"},
		"run", dir, "--brokers", r.Brokers(), "--state-dir", t.TempDir(), "--http", "127.0.0.1:0")

	b := open(t, s.url)
	b.see("#apps li", "^lost stopped the input topic lost-in does not exist.* shop running ?$")
	b.see("#health", "1 of 2 running")
	b.screenshot("apps")
	b.tabTo(`a[href="apps/shop/"]`, kb.Enter)
	b.see("#topology", "visits")
	b.see("h1", "shop")
	b.tabTo("header a", kb.Enter)
	b.see("#health", "1 of 2 running")
	b.tabTo(`a[href="apps/lost/"]`, kb.Enter)
	b.see("#notice", "This app has stopped in this process: the input topic lost-in does not exist")
	b.screenshot("stopped-app")
	b.tabTo("header a", kb.Enter)
	b.see("#health", "1 of 2 running")
	s.Kill()
	b.see("#notice", "The process is down")
}
