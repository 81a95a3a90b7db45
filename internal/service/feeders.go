package service

import (
	"context"
	"fmt"
	"slices"

	"weir/app"
)

// findFeeders gives each app those that write its input. Of a circle it leaves one link out, so that some app begins.
func (all members) findFeeders() {
	begun, done := map[*member]bool{}, map[*member]bool{}
	var visit func(*member)
	visit = func(m *member) {
		if begun[m] {
			return
		}
		begun[m] = true
		for _, other := range all {
			if !feeds(other.options.App, m.options.App) {
				continue
			}
			visit(other)
			if done[other] {
				m.feeders = append(m.feeders, other)
			}
		}
		done[m] = true
	}
	for _, m := range slices.Backward(all) { // an app is done after its feeders, so a circle begins with its first
		visit(m)
	}
}

func feeds(writer, reader *app.App) bool {
	written := []string{writer.LateTopic(), writer.DeadTopic()}
	for _, s := range writer.Streams {
		for _, to := range s.Sinks() {
			written = append(written, to.Topic)
		}
	}
	return slices.ContainsFunc(reader.Sources, func(s *app.Source) bool {
		return slices.ContainsFunc(written, s.Reads)
	})
}

// awaitFeeders waits until they have created the app's input. A drain waits until they have written all of it.
func (m *member) awaitFeeders(ctx context.Context) error {
	defer m.awaited.Store(nil)
	for _, feeder := range m.feeders {
		m.awaited.Store(feeder)
		enough := feeder.prepared
		if m.options.Drain {
			enough = feeder.ended
		}
		select {
		case <-enough:
		case <-ctx.Done():
			return ctx.Err()
		}
		if m.options.Flush && feeder.err != nil {
			return fmt.Errorf(
				"not flushed, as %s writes its input and has stopped, and a flush is final; "+
					"cure that app, and flush the apps that have not drained",
				feeder.name(),
			)
		}
	}
	return nil
}
