package web

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// Routes is a set of handlers that are closed together. Handlers may be mounted while it answers.
type Routes struct {
	guard guard
	mux   *http.ServeMux

	closed    context.Context
	close     context.CancelFunc
	answering sync.RWMutex // each handler holds it for reading
}

func newRoutes(g guard) *Routes {
	r := &Routes{guard: g, mux: http.NewServeMux()}
	r.closed, r.close = context.WithCancel(context.Background())
	return r
}

// Section returns empty routes with the same guard, which can be closed while these go on. The caller mounts them.
func (rs *Routes) Section() *Routes { return newRoutes(rs.guard) }

// Open mounts a handler that shows no record data. path is a pattern of http.ServeMux with no method.
func (rs *Routes) Open(path string, h http.Handler) { rs.mux.Handle("GET "+path, h) }

// Guarded mounts a handler that shows record data.
func (rs *Routes) Guarded(path string, h http.Handler) { rs.Open(path, rs.guard.around(h)) }

// ServeHTTP implements http.Handler.
func (rs *Routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rs.answering.RLock()
	defer rs.answering.RUnlock()
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if rs.closed.Err() != nil {
		WriteError(w, http.StatusServiceUnavailable, "the instance is stopping")
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	cutShort := make(chan struct{})
	spare := context.AfterFunc(rs.closed, func() {
		defer close(cutShort)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now()) // a slow reader must not hold up Close
		cancel()
	})
	defer func() {
		if !spare() {
			<-cutShort // w must not be used after the return
		}
	}()
	rs.mux.ServeHTTP(w, r.WithContext(ctx))
}

// Close cancels the requests under way and waits for their handlers, so that what they use can be closed next.
func (rs *Routes) Close() {
	rs.close()
	rs.answering.Lock()
	defer rs.answering.Unlock()
}
