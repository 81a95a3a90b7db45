package service

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"weir/eos"
	"weir/internal/console"
	"weir/internal/kafka"
	"weir/internal/metrics"
	"weir/internal/paged"
	"weir/internal/store"
	"weir/internal/web"
	"weir/topology"
)

// endpoints is what an instance serves over HTTP.
type endpoints struct {
	cluster *kafka.Cluster
	store   eos.Store
	pages   store.Pages
	plan    atomic.Pointer[topology.Plan] // nil until an engine runs, and replaced when an input grows
	ready   atomic.Bool
	server  *web.Server // nil if there is none

	observer eos.Observer
}

// serve only warns if it cannot listen: two instances on one host share the default address.
func serve(o Options, cluster *kafka.Cluster, local eos.Store, pages store.Pages, memory *paged.Pool) *endpoints {
	e := &endpoints{cluster: cluster, store: local, pages: pages}
	if o.HTTP == "" {
		return e
	}
	var err error
	if e.server, err = web.Listen(o.HTTP, o.HTTPToken); err != nil {
		o.Logger.Warn("running without the HTTP endpoints; choose another address with --http, or --http off", "cause", err)
		return e
	}
	e.server.Open("/healthz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }))
	e.server.Open("/readyz", http.HandlerFunc(e.answerReady))
	console.New(cluster, o.App).Mount(e.server)
	measured := metrics.New(o.App, cluster.Ends, e.ready.Load, memory.Usage)
	e.observer = measured
	e.server.Open("/metrics", measured.Handler())
	e.mountLookups(o.Logger)

	e.server.Serve()
	o.Logger.Info("serving", "url", "http://"+e.server.Address())
	return e
}

func (e *endpoints) answerReady(w http.ResponseWriter, _ *http.Request) {
	if !e.ready.Load() {
		http.Error(w, "joining or restoring", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// follow makes the endpoints tell of an engine that is about to run.
func (e *endpoints) follow(engine *eos.Engine) {
	e.plan.Store(engine.Plan)
	engine.OnReady, engine.Observer = e.ready.Store, e.observer
}

func (e *endpoints) close() {
	if e.server != nil {
		e.server.Close()
	}
}
