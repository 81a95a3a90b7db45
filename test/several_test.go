package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"weir/app"
	"weir/bench/process"
	"weir/internal/service/console"
	"weir/internal/service/limits"
	"weir/internal/service/web"
)

const severalToken = "let-me-see"

// launchSeveral runs a folder's apps, with their state in its subfolder "state".
func (w *world) launchSeveral(folder string, flags ...string) child {
	w.Helper()
	command := []string{
		w.weirToRun(), "run", folder, "--brokers", strings.Join(w.Cluster.Brokers, ","),
		"--state-dir", filepath.Join(folder, "state"), "--http", "127.0.0.1:0",
		"--session-timeout", (3 * patience).String(),
	}
	p, err := process.StartIn("", append(command, flags...), []string{web.TokenVariable + "=" + severalToken})
	w.must(err)
	w.Cleanup(func() {
		p.Kill()
		if w.Failed() {
			w.Logf("the output of the process:\n%s", p.Output())
		}
	})
	return child{p, w}
}

// folderOf writes the apps to files that sort in the same order.
func (w *world) folderOf(templates ...string) (folder string, apps []*app.App) {
	folder = w.TempDir()
	for i, text := range templates {
		w.must(os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".yaml")), w.text(text), 0o600))
		apps = append(apps, w.load(text))
	}
	return folder, apps
}

func (c child) get(path, token string) (status int, body string) {
	c.w.Helper()
	c.awaitLog("msg=serving")
	url := servedAt.FindStringSubmatch(c.Output())[1] + string(c.w.text(path))
	request, err := http.NewRequestWithContext(c.w.ctx, http.MethodGet, url, nil)
	c.w.must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	c.w.must(err)
	data, err := io.ReadAll(response.Body)
	c.w.must(cmp.Or(err, response.Body.Close()))
	return response.StatusCode, string(data)
}

func (c child) requireAnswer(path string, status int, text string) {
	c.w.Helper()
	if got, body := c.get(path, severalToken); got != status || !strings.Contains(body, string(c.w.text(text))) {
		c.w.Fatalf("%s gave %d %s; want %d with %q", path, got, body, status, text)
	}
}

func (c child) awaitStates(want ...console.State) {
	c.w.Helper()
	c.w.eventually(fmt.Sprint("the apps are ", want), func() bool {
		var listed console.Apps
		_, body := c.get("/api/v1/apps", "")
		c.w.must(json.Unmarshal([]byte(body), &listed))
		return slices.EqualFunc(listed.Apps, want, func(a console.Listed, s console.State) bool { return a.State == s })
	})
}

func (c child) requireExit(code int, text string) {
	c.w.Helper()
	c.w.eventually("the process has ended", func() bool { return !c.Running() })
	if c.ExitCode() != code || !c.hasLogged(string(c.w.text(text))) {
		c.w.Fatalf("the exit code is %d; want %d, and %q", c.ExitCode(), code, text)
	}
}

const (
	// totals reads what sums writes.
	totals = `
name: @totals
memory: 8MiB
sources: {panes: {topic: @out, time: {from: window_start, delay: 1h}}}
streams: {all: {from: panes, window: {tumbling: 1h}, select: {n: sum(n)}, to: @totals}}`
	copier = `
name: @copies
sources: {events: {topic: @events}}
streams: {copy: {from: events, to: @copied}}`
)

func TestOneAppStopsAndTheOthersGoOn(t *testing.T) {
	w := newWorld(t)
	w.must(w.Cluster.CreateTopic(w.ctx, w.prefix+"events", 2))
	folder, apps := w.folderOf(totals, sums, copier)
	first := w.launchSeveral(folder)
	w.feed(0, 25, 2)
	first.awaitStates(console.Running, console.Running, console.Running)
	w.caughtUp(apps[1], w.prefix+"events")
	first.Kill()

	p := w.launchSeveral(folder)
	p.awaitStates(console.Running, console.Running, console.Running)
	p.requireAnswer("/readyz", 200, "ok")
	p.requireAnswer("/apps/@app/api/v1/status", 200, `"app":"@app"`)
	p.requireAnswer("/apps/@copies/api/v1/plan", 200, `"@copied"`)
	p.requireAnswer(`/apps/@app/api/v1/streams/sums/state?key="k1"`, 200, `"stream":"sums"`)
	p.requireAnswer("/api/v1/status", 404, "put /apps/NAME before")
	p.requireAnswer("/apps/other/readyz", 404, "no app of that name")
	for _, path := range []string{"/apps/@app/api/v1/rejects", `/apps/@app/api/v1/streams/sums/state?key="k1"`} {
		if status, body := p.get(path, "wrong"); status != http.StatusUnauthorized {
			t.Fatalf("without the token, %s gave %d %s", path, status, body)
		}
	}
	metric := func(name string, a *app.App) []float64 {
		_, body := p.get("/metrics", "")
		return exposition(body).values(name, "app", a.Name)
	}
	share := float64(limits.DefaultBudget() / 2)
	for i, want := range []float64{8 << 20, share, share} {
		if got := metric("weir_memory_budget_bytes", apps[i]); !slices.Equal(got, []float64{want}) {
			t.Fatalf("the budget of %s is %v, want %v", apps[i].Name, got, want)
		}
	}

	// Another process takes the instance id of one app, which ends that one here.
	id, err := os.ReadFile(filepath.Join(folder, "state", apps[2].Name, "weir.instance"))
	w.must(err)
	usurper := w.start(apps[2], how{id: strings.Fields(string(id))[1]})
	p.awaitStates(console.Running, console.Running, console.Stopped)
	p.awaitLog("level=ERROR msg=stopped app=" + apps[2].Name + " cause=")
	p.requireAnswer("/healthz", 200, "ok")
	p.requireAnswer("/readyz", 503, "@copies: stopped: ")
	p.requireAnswer("/apps/@app/readyz", 200, "ok")
	p.requireAnswer("/apps/@copies/readyz", 503, "same instance id")
	p.requireAnswer("/apps/@copies/api/v1/status", 503, "the app is stopped")
	p.requireAnswer("/apps/@copies/", 200, "<html")
	if got := slices.Concat(
		metric("weir_ready", apps[1]),
		metric("weir_ready", apps[2]),
	); !slices.Equal(
		got,
		[]float64{1, 0},
	) {
		t.Fatalf("weir_ready is %v", got)
	}

	// Its state directory is free for a process of its own.
	usurper.stop()
	w.feed(25, 55, 2)
	w.drain(apps[2], how{id: strings.Fields(string(id))[1], dir: filepath.Join(folder, "state", apps[2].Name)})
	w.requireExact(apps[2], false)
	w.caughtUp(apps[1], w.prefix+"events", apps[1].ShuffleTopic("sums"))
	w.requireExact(apps[1], false)
	p.Signal(syscall.SIGTERM)
	p.requireExit(1, "1 of 3 apps failed: @copies")
}

func TestAFlushOfSeveralAppsFollowsTheirTopics(t *testing.T) {
	w := newWorld(t)
	folder, apps := w.folderOf(totals, sums)
	failing := w.launchSeveral(folder, "--drain", "--flush")
	failing.requireExit(1, "not flushed, as @app writes its input and has stopped")

	w.must(w.Cluster.CreateTopic(w.ctx, w.prefix+"events", 2))
	w.feed(0, 35, 2)
	w.launchSeveral(folder, "--drain", "--flush").requireExit(0, "app @totals\nsource panes: 12 read")
	for _, a := range apps {
		w.requireExact(a, true)
	}
}

const overall = `
name: @app
parallelism: 3
sources: {events: {topic: @events, time: {from: t, delay: 0s}}}
streams:
  all: {from: events, window: {tumbling: 10s}, select: {n: count(*)}, to: @all}
  by_count: {from: all, window: {tumbling: 1m}, group_by: [n], select: {panes: count(*)}, to: @by-count}
  by_key: {from: events, window: {tumbling: 10s}, group_by: [k], select: {n: count(*)}, to: @by-key}`

func TestInternalTopicsGetOnlyThePartitionsThatTheyUse(t *testing.T) {
	const absent = 0
	for name, want := range map[string]map[string]int{
		"created": {
			"late": 1, "dead": 1, "journal": 1, "shuffle.all": 1, "changelog.all": 1,
			"shuffle.by_count": absent, "shuffle.by_key": 3,
		},
		"existing": {"late": 3, "dead": 3, "shuffle.all": 3, "changelog.all": 3, "shuffle.by_count": 3},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.setUp(overall, 2)
			if name == "existing" {
				w.must(w.Cluster.CreateTopic(w.ctx, a.LateTopic(), 3))
				w.must(w.Cluster.CreateTopic(w.ctx, a.DeadTopic(), 3))
				forever := map[string]*string{"retention.ms": new("-1")}
				_, err := w.Cluster.Admin.CreateTopic(w.ctx, 3, -1, forever, a.ShuffleTopic("all"))
				w.must(err)
			}
			w.feed(0, 35, 2)
			w.feed(0, 2, 2) // late
			in := w.drain(a, how{flush: true})
			w.requireExact(a, true)
			if strings.Contains(in.logged(), "parallelism is") {
				t.Error("it warns of a setting that has its effect")
			}
			for suffix, partitions := range want {
				topic := a.Name + "." + suffix
				found, err := w.Cluster.Partitions(w.ctx, topic)
				w.must(err)
				if found[topic] != partitions {
					t.Errorf("%s has %d partitions, want %d", suffix, found[topic], partitions)
				}
			}
		})
	}
}
