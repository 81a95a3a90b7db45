package drawn

import (
	"fmt"
	"strings"
)

// String shows the input, and all that a user would see of the run.
func (o Outcome) String() string {
	var text strings.Builder
	for _, topic := range o.Plan.Topics {
		if topic.HoldsState() {
			continue
		}
		for partition, records := range o.Topics[topic.Name] {
			for _, r := range records {
				fmt.Fprintf(
					&text,
					"%s/%d/%d at %d: %s = %s",
					topic.Name,
					partition,
					r.Offset,
					r.Timestamp,
					r.Key,
					r.Value,
				)
				for _, h := range r.Headers {
					fmt.Fprintf(&text, " %s=%s", h.Name, h.Value)
				}
				text.WriteByte('\n')
			}
		}
	}
	return text.String()
}
