package main

import (
	"context"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"
)

// produce FILE writes each line as it is to partition 0 of events.
func produce(ts *testscript.TestScript, _ bool, args []string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(ts.Getenv("BROKERS")), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	ts.Check(err)
	defer client.Close()
	var records []*kgo.Record
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		records = append(records, &kgo.Record{Topic: "events", Value: []byte(strings.TrimSpace(line))})
	}
	ts.Check(client.ProduceSync(context.Background(), records...).FirstErr())
}
