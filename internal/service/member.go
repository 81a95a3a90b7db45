package service

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"weir/changelog"
	"weir/internal/service/console"
	"weir/internal/service/metrics"
	"weir/internal/service/web"
)

// member is one of several apps in a process. It answers for the app before and after that runs.
type member struct {
	options Options
	share   share
	feeders []*member   // write topics that it reads
	shared  *web.Routes // nil if there is no server

	awaited atomic.Pointer[member]    // the feeder that it waits for
	live    atomic.Pointer[endpoints] // nil unless it runs

	prepared     chan struct{} // closed once its topics exist, or it has ended
	markPrepared func()
	ended        chan struct{}
	err          error // may be read once it has ended
}

func newMember(o Options, memory share) *member {
	m := &member{options: o, share: memory, prepared: make(chan struct{}), ended: make(chan struct{})}
	m.options.member = m
	m.markPrepared = sync.OnceFunc(func() { close(m.prepared) })
	return m
}

func (m *member) name() string { return m.options.App.Name }

func (m *member) run(ctx context.Context) (map[string]changelog.Counts, error) {
	if err := m.awaitFeeders(ctx); err != nil {
		return nil, m.options.unlessStopped(ctx, err)
	}
	return Run(ctx, m.options)
}

// begin takes the endpoints of the app, whose topics exist by now.
func (m *member) begin(e *endpoints) {
	if m.shared != nil {
		e.server = m.shared.Section()
		e.mount(m.options, console.MemberScript)
	}
	m.live.Store(e)
	m.markPrepared()
}

func (m *member) end(err error) {
	m.err = err
	close(m.ended)
	m.live.Store(nil)
	m.markPrepared()
}

func (m *member) describe() console.Listed {
	listed := func(state console.State, why string) console.Listed {
		return console.Listed{Name: m.name(), State: state, Why: why}
	}
	live := m.live.Load() // first, or an app that ends just now would seem to be starting
	select {
	case <-m.ended:
		switch {
		case m.err != nil:
			return listed(console.Stopped, "stopped: "+m.err.Error())
		case m.options.Drain:
			return listed(console.Drained, "")
		}
		return listed(console.Stopped, "stopped: the process is stopping")
	default:
	}
	if feeder := m.awaited.Load(); feeder != nil {
		return listed(console.Starting, "starting: it waits for "+feeder.name()+", which writes its input")
	}
	if live == nil {
		return listed(console.Starting, "starting: it is opening its state directory and its topics")
	}
	switch health := live.watch.Health(); {
	case health.Ready:
		return listed(console.Running, "")
	case health.Stall != "":
		return listed(console.Stalled, health.String())
	default:
		return listed(console.Starting, health.String())
	}
}

func (m *member) metrics() *metrics.Metrics {
	if live := m.live.Load(); live != nil {
		return live.measured
	}
	return nil
}

// mount puts the routes of an app that runs alone under /apps/NAME.
func (m *member) mount(shared *web.Routes) {
	m.shared = shared
	absent := shared.Section()
	absent.Open("/healthz", http.HandlerFunc(answerAlive))
	absent.Open("/readyz", http.HandlerFunc(m.answerReady))
	absent.Open("/metrics", metrics.Handler(map[string]metrics.Current{m.name(): m.metrics}))
	console.MountPage(absent, console.MemberScript)
	absent.Open("/api/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		app := m.describe()
		web.WriteError(w, http.StatusServiceUnavailable, "the app is "+cmp.Or(app.Why, string(app.State)))
	}))

	prefix := "/apps/" + m.name()
	shared.Open(prefix+"/", http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if live := m.live.Load(); live != nil {
			live.server.ServeHTTP(w, r)
		} else {
			absent.ServeHTTP(w, r)
		}
	})))
}

func (m *member) answerReady(w http.ResponseWriter, _ *http.Request) {
	if why := m.describe().Why; why != "" {
		http.Error(w, why, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
