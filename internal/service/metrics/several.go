package metrics

import "github.com/prometheus/client_golang/prometheus"

// Current returns the metrics of an app, or nil while it does not run.
type Current func() *Metrics

// Describe implements prometheus.Collector. It names nothing, as the series come and go with the app.
func (Current) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. An app that does not run is still there to be alerted on.
func (current Current) Collect(series chan<- prometheus.Metric) {
	m := current()
	if m == nil {
		series <- prometheus.MustNewConstMetric(newCollector(nil).isReady, prometheus.GaugeValue, 0)
		return
	}
	all := []prometheus.Collector{newCollector(m), m.commitSeconds, m.recoverySeconds, m.aborts, m.failures, m.replayed}
	for _, c := range append(all, m.memorySeries()...) {
		c.Collect(series)
	}
}
