// Package configs holds the example apps.
package configs

import _ "embed"

// UserActivity is the app that the demo and the benchmarks run, built in so that they work from any directory.
//
//go:embed user-activity.yaml
var UserActivity string
