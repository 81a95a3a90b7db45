package expr

import (
	"fmt"
	"slices"
	"strings"

	"weir/internal/data/row"
)

const pageHead = `# Functions

<!-- Generated from the table in internal/lang/expr by "make reference". -->

Functions are named and behave as in PostgreSQL, or where it has none, as in DuckDB. None reads the clock or is random.
A null argument gives null, unless its entry says otherwise. [Expressions](expressions.md) has the operators, the
[limits](expressions.md#limits), and [what differs on purpose](expressions.md#differences-from-postgresql).
`

// Page returns docs/functions.md. It evaluates each example, so that none can be wrong.
func Page() ([]byte, error) {
	page := []byte(pageHead)
	for _, k := range append(slices.Clone(kinds), kind{"Other rows", aboutNavigations, navigationFunctions}) {
		page = fmt.Appendf(page, "\n## %s\n\n%s\n\n", k.title, k.about)
		hasExamples := k.functions[0].example != ""
		if hasExamples {
			page = append(page, "| Function | Gives | Example |\n|---|---|---|\n"...)
		} else {
			page = append(page, "| Function | Gives |\n|---|---|\n"...)
		}
		for _, f := range k.functions {
			cells := []string{"`" + f.usage + "`", f.about}
			if len(f.aliases) > 0 {
				cells[0] += ", also `" + strings.Join(f.aliases, "`, `") + "`"
			}
			if hasExamples {
				shown, err := showExample(f.example)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", f.example, err)
				}
				cells = append(cells, shown)
			}
			for _, cell := range cells {
				page = fmt.Appendf(page, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
			}
			page = append(page, "|\n"...)
		}
	}
	return page, nil
}

func showExample(example string) (string, error) {
	if example == "" {
		return "", nil
	}
	n, errs := Parse(example)
	if len(errs) > 0 {
		return "", errs[0]
	}
	v, err := Compile(n, func(*Node) (int, bool) { return 0, false })(&row.Row{})
	shown := v.String()
	if v.Kind() == row.KindText {
		shown = (&Node{Value: v}).String()
	}
	return fmt.Sprintf("`%s` is `%s`", example, shown), err
}
