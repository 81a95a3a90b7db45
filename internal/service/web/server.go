// Package web is an instance's read-only HTTP server. It decides who may see record data.
package web

import (
	"encoding/json"
	"net"
	"net/http"
	"time"
)

// Server answers GET and HEAD. Handlers may be mounted before or after Serve.
type Server struct {
	*Routes
	listener net.Listener
	server   *http.Server
}

// Listen binds an address. token is what guarded routes ask for, and may be empty.
func Listen(address, token string) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	routes := newRoutes(guard{token: token, loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback()})
	return &Server{Routes: routes, listener: listener, server: &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    256 << 10,
	}}, nil
}

// Address is the host and port that the server is bound to.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Serve answers requests in the background, until Close.
func (s *Server) Serve() {
	go func() { _ = s.server.Serve(s.listener) }() // returns when it is closed
}

// Close closes the connections, and then the routes.
func (s *Server) Close() {
	_ = s.server.Close()
	_ = s.listener.Close() // for a server that never served
	s.Routes.Close()
}

// WriteJSON answers with a value as JSON.
func WriteJSON[T any](w http.ResponseWriter, status int, value T) {
	body, err := json.Marshal(value)
	if err != nil {
		http.Error(w, "cannot write the answer: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // the client has gone
}

// WriteError answers {"error": message}.
func WriteError(w http.ResponseWriter, status int, message string) {
	WriteJSON(w, status, map[string]string{"error": message})
}
