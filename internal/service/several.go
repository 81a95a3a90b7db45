package service

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"weir/changelog"
	"weir/internal/service/console"
	"weir/internal/service/metrics"
	"weir/internal/service/web"
)

// Several describes a process that runs an instance of each of several apps.
type Several struct {
	// Apps have different names and state directories. Their HTTP, HTTPToken and Logger are not used.
	Apps      []Options
	HTTP      string // empty for none
	HTTPToken string
	Logger    *slog.Logger
	// Ended is given what Run returned for an app, as soon as that has ended. Calls may overlap.
	Ended func(o Options, counts map[string]changelog.Counts, err error)
}

// RunSeveral runs each app as Run does, until all have ended. It returns the names of those that failed.
func RunSeveral(ctx context.Context, s Several) (failed []string) {
	all := s.members()
	if server := listen(s.HTTP, s.HTTPToken, s.Logger); server != nil {
		defer server.Close()
		all.mount(server.Routes)
		startServing(server, s.Logger)
	}
	var running sync.WaitGroup
	for _, m := range all {
		running.Go(func() {
			counts, err := m.run(ctx)
			m.end(err)
			s.Ended(m.options, counts, err)
		})
	}
	running.Wait()
	for _, m := range all {
		if m.err != nil {
			failed = append(failed, m.name())
		}
	}
	return failed
}

// members is the apps of one process.
type members []*member

func (s Several) members() (all members) {
	memory := share{apps: len(s.Apps)}
	for _, o := range s.Apps {
		if o.App.Memory == 0 {
			memory.unbudgeted++
		}
	}
	for _, o := range s.Apps {
		o.Logger = s.Logger.With("app", o.App.Name)
		all = append(all, newMember(o, memory))
	}
	all.findFeeders()
	return all
}

func (all members) mount(routes *web.Routes) {
	measured := map[string]metrics.Current{}
	for _, m := range all {
		measured[m.name()] = m.metrics
		m.mount(routes)
	}
	routes.Open("/healthz", http.HandlerFunc(answerAlive))
	routes.Open("/readyz", http.HandlerFunc(all.answerReady))
	routes.Open("/metrics", metrics.Handler(measured))
	console.MountList(routes, all.list)
	routes.Open("/api/", notFound("this process runs several apps; put /apps/NAME before the path"))
	routes.Open("/apps/{name}/", notFound("this process has no app of that name; /api/v1/apps lists them"))
}

func notFound(why string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		web.WriteError(w, http.StatusNotFound, why)
	})
}

func (all members) list() (listed []console.Listed) {
	for _, m := range all {
		listed = append(listed, m.describe())
	}
	return listed
}

// answerReady has a line for each app that is not ready.
func (all members) answerReady(w http.ResponseWriter, _ *http.Request) {
	var unready []string
	for _, app := range all.list() {
		if app.Why != "" {
			unready = append(unready, app.Name+": "+app.Why)
		}
	}
	if len(unready) > 0 {
		http.Error(w, strings.Join(unready, "\n"), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
