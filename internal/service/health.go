package service

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// health serves /healthz (the process is up) and /readyz (it has its tasks and is processing).
type health struct {
	ready  atomic.Bool
	server *http.Server
}

// serveHealth only warns if it cannot listen: two instances on one host share the default address.
func serveHealth(address string, logger *slog.Logger) *health {
	h := &health{}
	if address == "" {
		return h
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		logger.Warn("running without the health endpoints; choose another address with --http, or --http off", "cause", err)
		return h
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !h.ready.Load() {
			http.Error(w, "joining or restoring", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	h.server = &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = h.server.Serve(listener) }() // returns when it is closed
	return h
}

func (h *health) close() {
	if h.server != nil {
		_ = h.server.Close()
	}
}
