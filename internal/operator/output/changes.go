package output

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/data/wire"
	"weir/internal/lang/clause"
)

const cutHeader = "weir-as-of"

// addCutHeader returns the header's size.
func addCutHeader(out *row.Output, cut int64) int {
	var room [32]byte
	text := row.Time(cut).AppendText(room[:0])
	out.AddHeader(cutHeader, text)
	return len(cutHeader) + len(text) + headerOverhead
}

// appendObject appends the row as JSON, with its cut if the entry tells that.
func (e *entry) appendObject(dst []byte, r *row.Row) ([]byte, error) {
	start := len(dst)
	dst, err := e.layout.AppendJSON(dst, r)
	if err != nil || !e.dated {
		return dst, err
	}
	if bytes.Contains(dst[start:], []byte(clause.AsOfColumn)) { // it may be another consistent app's row
		dst = appendWithoutCut(dst[:start], string(dst[start:]))
	}
	dst = bytes.TrimRight(dst[:len(dst)-1], " \t")
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	dst = row.Time(r.Cut).AppendJSON(append(dst, `"`+clause.AsOfColumn+`":`...))
	return append(dst, '}'), nil
}

func appendWithoutCut(dst []byte, object string) []byte {
	dst = append(dst, '{')
	for name, raw := range jsonscan.Items(object) {
		if name == clause.AsOfColumn {
			continue
		}
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		dst = append(jsonscan.AppendQuoted(dst, name), ':')
		dst = append(dst, raw...)
	}
	return append(dst, '}')
}

func (e *entry) appendChangeEvent(dst []byte, m *message) (_ []byte, err error) {
	before, op := m.before, 'u'
	if len(before) == 0 {
		before, op = []byte("null"), 'c'
	}
	dst = append(append(dst, `{"before":`...), before...)
	dst = append(dst, `,"after":`...)
	if m.isGone {
		op = 'd'
		dst = append(dst, "null"...)
	} else {
		dst, err = e.appendObject(dst, m.Row)
	}
	dst = append(append(dst, `,"op":"`...), byte(op))
	return append(dst, `"}`...), err
}

// Digest tells whether a row would be written as another was. It takes the row's JSON and what Route gave.
// Headers and timestamps count too, or the last record of a key would depend on which rows came before it.
func (k *Sink) Digest(object []byte, takers uint64, r *row.Row) uint64 {
	digest := xxh3.HashSeed(object, takers)
	for i, e := range k.entries {
		if takers>>i&1 == 0 || e.headers == nil && e.timestamps == nil {
			continue
		}
		digest = xxh3.HashSeed(e.besideValue(&k.trial, r), digest)
	}
	return digest
}

// besideValue spells the headers and the timestamp that a row would get, or their failure.
func (e *entry) besideValue(trial *row.Output, r *row.Row) []byte {
	trial.Reset()
	trial.AddValue(0, 0, nil)
	if e.headers != nil {
		if _, err := e.headers.add(trial, r, e.topic.room); err != nil {
			return []byte(err.Error())
		}
	}
	if e.timestamps != nil {
		millis, err := e.timestamps.of(r)
		if err != nil {
			return []byte(err.Error())
		}
		trial.SetTimestamp(millis)
	}
	return trial.Data
}

// leaveKey withdraws the former row if the entry tells its key from the message's. It reports whether that row stays.
func (e *entry) leaveKey(out *row.Output, m message, former *Former) (stays bool, err error) {
	next, _, nextErr := e.appendKeyOf(nil, &m)
	m.keyParts = nil
	for r := wire.NewReader(former.OtherKey); r.More(); {
		m.keyParts = append(m.keyParts, row.ReadStored(&r))
	}
	if old, _, _ := e.appendKeyOf(nil, &m); nextErr == nil && bytes.Equal(old, next) {
		return true, nil
	}
	m.withdraws, m.isGone, m.before = true, true, former.Object
	return false, e.write(out, &m)
}
