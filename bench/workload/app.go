package workload

import (
	_ "embed"
	"strings"

	"weir/configs"
)

// App is the text of an app that reads the backlog, and has one stream.
type App string

// Windowed counts and averages by user, in tumbling windows.
var Windowed = App(configs.UserActivity)

// FilterMap keeps three records in four, and reshapes them. It has no state.
//
//go:embed filter-map.yaml
var FilterMap App

// Named returns the text with these names. No variable is left in it,
// so the user's environment cannot point it at other topics.
func (a App) Named(name, input, output string) []byte {
	return []byte(strings.NewReplacer(
		"${APP_NAME:-user-activity}", name, "${INPUT_TOPIC:-events}", input,
		"${OUTPUT_TOPIC:-user-activity}", output, "${KAFKA_BROKERS:-localhost:9092}", "localhost:9092",
	).Replace(string(a)))
}
