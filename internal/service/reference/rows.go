package reference

var perField = field{
	name:     "per",
	value:    list(expression),
	meaning:  "the key, whose rows are taken apart from all others. Null is a value",
	fallback: "all rows have one key",
}

var overSection = section{name: "over", paths: []string{"streams.*.over"}, fields: []field{
	perField,
	{
		name:     "last",
		value:    value{scalar: duration, choices: []string{"forever"}},
		meaning:  "the frame is the rows from this long before the row, up to its time",
		fallback: "all rows so far",
	},
	{name: "rows", value: one(count), meaning: "in place of that, the frame is this many rows, which end with the row"},
	{
		name: "expire", value: value{scalar: duration, choices: []string{"never"}},
		meaning: "forgets a key after a gap this long", fallback: "`never`",
	},
	{
		name:     "wait",
		value:    one(boolean),
		meaning:  "with false, [a row is answered as it is read](rows.md#answering-at-once)",
		fallback: "`true`",
	},
}}

var matchSection = section{name: "match", paths: []string{"streams.*.match"}, fields: []field{
	perField,
	{
		name:     "pattern",
		value:    one(text),
		required: true,
		meaning:  "names of rows and quantifiers, such as `fail{3,} ok`",
	},
	{
		name: "define", value: value{scalar: expression, pairs: true}, meaning: "the condition of each name",
		fallback: "a name matches any row",
	},
	{
		name:     "within",
		value:    one(duration),
		required: true,
		meaning:  "the last row's time less the first's is below this",
	},
	{
		name: "after", value: oneOf("past_last_row", "next_row"), meaning: "where the search goes on after a match",
		fallback: "`past_last_row`",
	},
}}

var processSection = section{name: "process", paths: []string{"streams.*.process"}, fields: []field{
	{
		name: "per", value: perField.value, fallback: perField.fallback,
		meaning: "the key, as fields or `expression as name`. They are the first columns of each emitted row",
	},
	{
		name:     "on_row",
		value:    one(text),
		required: true,
		meaning:  "a function of `(row, state, out)` that returns the new state",
	},
	{name: "on_timer", value: one(text), meaning: "the same of `(time, state, out)`", fallback: "no timer can be set"},
}}

var functionsSection = section{name: "functions", paths: []string{"functions"}, fields: []field{
	{name: "code", value: one(text), meaning: "Starlark. No `${VARIABLE}` is filled in here"},
	{name: "file", value: one(text), meaning: "in place of that, its path from the app file"},
	{
		name:     "max_steps",
		value:    one(count),
		meaning:  "[how much work](code.md#limits) one call may do",
		fallback: "`1000000`",
	},
}}
