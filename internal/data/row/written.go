package row

import (
	"strings"
	"time"
)

// AsWritten takes text that is a time in UTC for that time. In JSON the two look alike,
// and as text 12:00:00.5Z would come before 12:00:00Z.
func (v Value) AsWritten() Value {
	if v.Kind() != KindText || !strings.HasSuffix(v.String(), "Z") {
		return v
	}
	if t, err := time.Parse(time.RFC3339, v.String()); err == nil {
		return Time(t.UnixMilli())
	}
	return v
}
