// Package helm renders the chart, and runs what it gives. `make test-helm` runs it.
package helm
