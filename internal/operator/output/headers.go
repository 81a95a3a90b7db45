package output

import (
	"strings"

	"weir/app"
	"weir/internal/data/row"
	"weir/internal/lang/expr"
	"weir/internal/operator/layout"
)

// headerOverhead bounds the bytes of a header's two lengths.
const headerOverhead = 8

// headers adds those that an entry keeps, and those that it declares.
type headers struct {
	declared []app.Column
	values   expr.Funcs
	text     []byte

	keeps      bool
	keepsKey   bool // the rows go out under their input's Kafka key
	isDeclared map[string]bool
}

func newHeaders(s Setting, to *app.Sink, in *layout.Layout) *headers {
	if len(to.Headers) == 0 && !to.KeepHeaders {
		return nil
	}
	h := &headers{
		declared: to.Headers, text: []byte{}, isDeclared: map[string]bool{},
		keeps: to.KeepHeaders, keepsKey: len(to.Key) == 0 && s.Stream.View == nil && !s.Stream.Flow().Upserts,
	}
	for _, header := range to.Headers {
		h.values = append(h.values, in.Compile(s.Compiler, header.Expr))
		h.isDeclared[header.Name] = true
	}
	return h
}

// add gives the last message its headers, and returns their size.
// Past room it only counts them, as the message will not be sent.
func (h *headers) add(out *row.Output, r *row.Row, room int) (size int, err error) {
	add := func(name string, value []byte) {
		size += len(name) + len(value) + headerOverhead
		if size <= room {
			out.AddHeader(name, value)
		}
	}
	if h.keeps && r.Record != nil {
		for _, header := range r.Record.Headers {
			if h.isKept(header.Name) {
				add(header.Name, header.Value)
			}
		}
	}
	for i, value := range h.values {
		v, err := value(r)
		if err != nil {
			return 0, err
		}
		if !v.IsNull() {
			h.text = v.AppendText(h.text[:0])
			add(h.declared[i].Name, h.text)
		}
	}
	return size, nil
}

// isKept is false for a header that would say something untrue of the new record.
func (h *headers) isKept(name string) bool {
	const own = "weir-"
	switch {
	case h.isDeclared[name], len(name) >= len(own) && strings.EqualFold(name[:len(own)], own):
		return false
	case name == "__value_schema_id", strings.HasPrefix(name, "apicurio.value."):
		return false
	case name == "__key_schema_id", strings.HasPrefix(name, "apicurio.key."):
		return h.keepsKey
	}
	return true
}
