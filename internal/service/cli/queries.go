package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"weir/app"
	"weir/internal/lang/expr"
	"weir/internal/operator"
)

// plannedStream is one of those that a query became.
type plannedStream struct {
	Query  string   `json:"query"`
	Stream string   `json:"stream"`
	Keys   []string `json:"keys"` // as an app file would have them
}

func describeQueries(a *app.App) (planned []plannedStream) {
	for _, s := range a.Streams {
		if query := s.Flow().Query; query != "" {
			planned = append(planned, plannedStream{Query: query, Stream: s.Name, Keys: keysOf(s)})
		}
	}
	return planned
}

func writeQueries(w io.Writer, planned []plannedStream) {
	for i, s := range planned {
		if i == 0 || planned[i-1].Query != s.Query {
			fmt.Fprintf(w, "\nThe query of %s becomes\n", s.Query)
		}
		fmt.Fprintf(w, "  %s:\n", s.Stream)
		for _, key := range s.Keys {
			fmt.Fprintln(w, "   ", key)
		}
	}
}

// keyWriter spells a stream's keys.
type keyWriter struct {
	*app.Stream
	keys []string
}

func keysOf(s *app.Stream) []string {
	k := &keyWriter{Stream: s}
	k.add("from", strings.Join(s.From, ", "))
	if u := s.Unnest; u != nil {
		k.add("unnest", options(k.text(u.From)+" as "+u.As, option("index", u.Index), optionIf(u.Outer, "outer")))
	}
	if s.Join != nil {
		k.add("join", k.join())
	}
	k.add("where", k.text(s.Where))
	if s.Window != nil {
		k.add("window", s.Window.String())
	}
	k.add("group_by", strings.Join(k.columns(s.GroupBy), ", "))
	if s.RowByRow != nil {
		k.add(s.RowByRow.Key(), k.rowByRow())
	}
	k.add("select", k.selected())
	k.add("having", k.text(s.Having))
	if s.Top != nil {
		k.add("top", k.top())
	}
	return k.keys
}

func (k *keyWriter) add(key, value string) {
	if value != "" {
		k.keys = append(k.keys, key+": "+value)
	}
}

func (k *keyWriter) text(n *expr.Node) string {
	if n == nil {
		return ""
	}
	return n.Format(k.Flow().Masked)
}

func (k *keyWriter) list(nodes []*expr.Node) string {
	var texts []string
	for _, n := range nodes {
		texts = append(texts, k.text(n))
	}
	return strings.Join(texts, ", ")
}

func (k *keyWriter) columns(columns []app.Column) (texts []string) {
	for _, c := range columns {
		text := k.text(c.Expr)
		if c.Expr.Root() == nil || c.Expr.Name != c.Name {
			text += " as " + c.Name
		}
		texts = append(texts, text)
	}
	return texts
}

func (k *keyWriter) selected() string {
	texts := k.columns(k.Select)
	if star := k.Star; star != nil && len(star.Except) > 0 {
		texts = slices.Insert(texts, star.At, "* except ("+strings.Join(star.Except, ", ")+")")
	} else if star != nil {
		texts = slices.Insert(texts, star.At, "*")
	}
	return strings.Join(texts, ", ")
}

func (k *keyWriter) join() string {
	j := k.Join
	var using []string
	for _, key := range j.Using {
		using = append(using, k.text(key.Left)+" = "+k.text(key.Right))
	}
	interval := ""
	if flow := k.Flow(); j.Table == nil && !flow.LeftChanges && !flow.RightChanges {
		interval = "before " + spellBound(j.BeforeForever, app.FormatDuration(j.Before)) +
			"; after " + spellBound(j.AfterForever, app.FormatDuration(j.After))
	}
	return options(
		j.Type()+" with "+j.With+" as "+j.RightName(),
		optionIf(j.Table != nil && k.View == nil, "as of each row's time"),
		option("using", strings.Join(using, ", ")), interval, option("on", k.text(j.On)),
	)
}

func spellBound(forever bool, length string) string {
	if forever {
		return "forever"
	}
	return length
}

func (k *keyWriter) rowByRow() string {
	spec := k.RowByRow
	per := option("per", k.list(spec.Per))
	if spec.Over != nil {
		return options(per, operator.DescribeFrame(spec.Over))
	}
	m := spec.Match
	var defined []string
	for _, name := range slices.Sorted(maps.Keys(m.Define)) {
		defined = append(defined, name+" as "+k.text(m.Define[name]))
	}
	return options(
		per, "pattern "+m.Pattern.String(), option("define", strings.Join(defined, ", ")),
		"within "+app.FormatDuration(m.Within), optionIf(m.NextRow, "after next_row"),
	)
}

func (k *keyWriter) top() string {
	var terms []string
	for _, order := range k.Top.OrderBy {
		terms = append(
			terms,
			k.text(order.Expr)+optionIf(order.Descending, " desc")+optionIf(order.NullsFirst, " nulls first"),
		)
	}
	return options(
		fmt.Sprint("limit ", k.Top.Limit), option("per", k.list(k.Top.Per)),
		"order_by "+strings.Join(terms, ", "), "rank "+k.Top.RankName(),
	)
}

func options(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func option(name, value string) string { return optionIf(value != "", name+" "+value) }

func optionIf(isSet bool, text string) string {
	if !isSet {
		return ""
	}
	return text
}
