package oracle

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"weir/app"
	"weir/internal/data/row"
)

// headerOverhead is what a header adds to a record's size, beside its name and value.
const headerOverhead = 8

// addHeaders gives a record the headers of the row that the sink's scope is bound to, and returns their size.
func (k *sink) addHeaders(r *record, it *item) (size int, o outcome) {
	var headers []row.Header
	if k.to.KeepHeaders && it.Record != nil {
		headers = slices.DeleteFunc(slices.Clone(it.Record.Headers), k.leavesOut)
	}
	values, o := evaluate(nil, k.headers, &it.Row)
	for i, v := range values {
		switch {
		case isUnknown(v):
			r.vague = true
		case !v.IsNull():
			headers = append(headers, row.Header{Name: k.to.Headers[i].Name, Value: v.AppendText([]byte{})})
		}
	}
	for _, h := range headers {
		size += len(h.Name) + len(h.Value) + headerOverhead
	}
	r.headers = spellHeaders(headers)
	return size, o
}

// leavesOut reports whether keep_headers drops a header.
func (k *sink) leavesOut(h row.Header) bool {
	describes := func(part string) bool {
		return h.Name == "__"+part+"_schema_id" || strings.HasPrefix(h.Name, "apicurio."+part+".")
	}
	hasNewKey := k.spec.Flow().Changes || len(k.spec.KeyColumns(k.to)) > 0
	return strings.HasPrefix(strings.ToLower(h.Name), "weir-") || describes("value") || describes("key") && hasNewKey ||
		slices.ContainsFunc(k.to.Headers, func(c app.Column) bool { return c.Name == h.Name })
}

// spellHeaders is the same for two lists exactly when they say the same. It leaves out those of provenance,
// and the cut.
func spellHeaders(headers []row.Header) (text []byte) {
	for _, h := range headers {
		if h.Name == "weir-id" || h.Name == "weir-watermark" || h.Name == "weir-offsets" || h.Name == asOfHeader {
			continue
		}
		text = append(strconv.AppendQuote(append(text, ' '), h.Name), '=')
		if h.Value == nil {
			text = append(text, "null"...)
		} else {
			text = strconv.AppendQuote(text, readText(string(h.Value)).Canonical().String())
		}
	}
	return text
}

// readText returns the number, object or array that some text spells, so that it is compared by value. Any other
// text stays as it is.
func readText(text string) row.Value {
	mayBeJSON := text != "" && (isNumber(text) || text[0] == '{' || text[0] == '[')
	if mayBeJSON && text == strings.TrimRight(text, jsonSpace) && utf8.ValidString(text) &&
		json.Valid(row.Bytes(text)) {
		return row.FromJSON(text)
	}
	return row.Text(text)
}

// addTimestamp leaves a record that has the wall clock without one.
func (k *sink) addTimestamp(r *record, it *item) outcome {
	if k.timestamp == nil {
		return outcome{}
	}
	v, err := k.timestamp(&it.Row)
	switch {
	case isUnknown(v):
		r.vague = true
		return outcome{reason: undecided}
	case err != nil || v.IsNull():
		return failure(err)
	}
	ms, ok := timeFormat{}.read(v)
	if !ok || ms < 0 || ms > latestTime {
		return outcome{reason: reasonBadTime, cause: fmt.Errorf("%s is no time since 1970", v.Quote())}
	}
	r.timed, r.timestamp = true, ms
	return outcome{}
}

// hasEnvelopeOf reports whether a record has the headers of an expected one, and its timestamp if that is fixed.
func (m message) hasEnvelopeOf(expected message) bool {
	return string(m.headers) == string(expected.headers) && (!expected.timed || m.timestamp == expected.timestamp)
}

func (m message) appendEnvelope(dst []byte) []byte {
	return appendVarints(appendFlag(appendText(dst, row.View(m.headers)), m.timed), m.timestamp)
}
