package console

import (
	"net/http"

	"weir/internal/service/web"
)

// MemberScript is for the page of one app among several. It adds a link to their list.
const MemberScript = "assets/member.js"

// State is how an app is doing in this process. The names are a promise to users: docs/several-apps.md lists them.
type State string

// The states.
const (
	Starting State = "starting"
	Running  State = "running"
	Stalled  State = "stalled"
	Drained  State = "drained"
	Stopped  State = "stopped"
)

// Listed is one of a process's apps.
type Listed struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	Why   string `json:"why,omitempty"` // it is not ready, as its /readyz says
}

// Apps is the answer of /api/v1/apps.
type Apps struct {
	Apps []Listed `json:"apps"`
}

// MountList adds the page that lists a process's apps, and its API. It asks nothing of Kafka.
func MountList(routes Routes, list func() []Listed) {
	routes.Open("/api/v1/apps", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		web.WriteJSON(w, http.StatusOK, Apps{Apps: list()})
	}))
	routes.Open("/{$}", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		text, _ := assets.ReadFile("assets/apps.html") // embedded
		writeFile(w, "apps.html", text)
	}))
	routes.Open("/assets/{file}", Files(assets, "assets"))
}
