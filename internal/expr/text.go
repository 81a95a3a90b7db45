package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"weir/internal/row"
)

// Text functions take any value as its text, so `'#' || id` needs no cast.

// maxText stops a record from blowing itself up through replace or ||.
const maxText = 16 << 20

var errLongText = fmt.Errorf("the text would be longer than %d MiB", maxText>>20)

func onText(apply func(string) string) builder {
	return unary(func(v row.Value) (row.Value, error) { return row.Text(apply(v.String())), nil })
}

func concat(a, b row.Value) (row.Value, error) {
	if a.Size()+b.Size() > maxText {
		return row.Null, errLongText
	}
	return row.Text(a.String() + b.String()), nil
}

func length(v row.Value) (row.Value, error) {
	return row.Int(int64(utf8.RuneCountInString(v.String()))), nil
}

func trim(args []row.Value) (row.Value, error) {
	characters := " "
	if len(args) > 1 {
		characters = args[1].String()
	}
	return row.Text(strings.Trim(args[0].String(), characters)), nil
}

// skipRunes returns s without its first n characters.
func skipRunes(s string, n int) string {
	for i := range s {
		if n <= 0 {
			return s[i:]
		}
		n--
	}
	return ""
}

func substr(args []row.Value) (row.Value, error) {
	from, err := wholeArg(args, 1, 1)
	if err != nil {
		return row.Null, err
	}
	s := skipRunes(args[0].String(), from-1)
	if len(args) == 2 {
		return row.Text(s), nil
	}
	count, err := wholeArg(args, 2, 0)
	if count < 0 {
		return row.Null, errors.New("substr cannot take a negative count")
	}
	// Positions before the first character use up the count, as in PostgreSQL.
	rest := skipRunes(s, count+min(from-1, 0))
	return row.Text(s[:len(s)-len(rest)]), err
}

func replace(args []row.Value) (row.Value, error) {
	s, old, replacement := args[0].String(), args[1].String(), args[2].String()
	if old == "" {
		return row.Text(s), nil
	}
	if len(s)+strings.Count(s, old)*(len(replacement)-len(old)) > maxText {
		return row.Null, errLongText
	}
	return row.Text(strings.ReplaceAll(s, old, replacement)), nil
}

func splitPart(args []row.Value) (row.Value, error) {
	n, err := wholeArg(args, 2, 0)
	if err != nil {
		return row.Null, err
	}
	if n == 0 {
		return row.Null, errors.New("split_part counts from 1, or from -1 at the end")
	}
	parts := []string{args[0].String()}
	if separator := args[1].String(); separator != "" {
		parts = strings.Split(parts[0], separator)
	}
	if n < 0 {
		n += len(parts) + 1
	}
	if n < 1 || n > len(parts) {
		return row.Text(""), nil
	}
	return row.Text(parts[n-1]), nil
}

func like(args []Func) Func {
	var compiled lastUsed[*regexp.Regexp]
	return binary(func(s, pattern row.Value) (row.Value, error) {
		re, err := compiled.get(pattern.String(), compileLike)
		return row.Bool(err == nil && re.MatchString(s.String())), err
	})(args)
}

func compileLike(pattern string) (*regexp.Regexp, error) {
	var re strings.Builder
	escaped := false
	for _, c := range pattern {
		switch {
		case !escaped && c == '\\':
			escaped = true
			continue
		case !escaped && c == '%':
			re.WriteString(".*")
		case !escaped && c == '_':
			re.WriteString(".")
		default:
			re.WriteString(regexp.QuoteMeta(string(c)))
		}
		escaped = false
	}
	if escaped {
		return nil, errors.New(`a like pattern cannot end with \`)
	}
	return regexp.Compile("(?s)^" + re.String() + "$")
}

// withRegexp builds a function whose second argument is a pattern, with flags at flagsAt.
func withRegexp(flagsAt int, apply func(*regexp.Regexp, []row.Value) (row.Value, error)) builder {
	return func(args []Func) Func {
		var sensitive, insensitive lastUsed[*regexp.Regexp]
		return strict(func(values []row.Value) (row.Value, error) {
			compiled, prefix := &sensitive, "(?s)"
			if len(values) > flagsAt {
				switch flags := values[flagsAt].String(); flags {
				case "i":
					compiled, prefix = &insensitive, "(?is)"
				case "c", "":
				default:
					return row.Null, fmt.Errorf("the flags are 'i' or 'c', not %s", values[flagsAt].Quote())
				}
			}
			re, err := compiled.get(values[1].String(), func(pattern string) (*regexp.Regexp, error) {
				if _, err := regexp.Compile(pattern); err != nil {
					return nil, err // without the prefix in its message
				}
				return regexp.Compile(prefix + pattern)
			})
			if err != nil {
				return row.Null, err
			}
			return apply(re, values)
		})(args)
	}
}

var regexpLike = withRegexp(2, func(re *regexp.Regexp, args []row.Value) (row.Value, error) {
	return row.Bool(re.MatchString(args[0].String())), nil
})

var regexpSubstr = withRegexp(4, func(re *regexp.Regexp, args []row.Value) (row.Value, error) {
	start, errStart := wholeArg(args, 2, 1)
	n, errN := wholeArg(args, 3, 1)
	group, errGroup := wholeArg(args, 5, 0)
	if err := errors.Join(errStart, errN, errGroup); err != nil {
		return row.Null, err
	}
	if start < 1 || n < 1 || group < 0 {
		return row.Null, errors.New("regexp_substr counts start and n from 1, and groups from 0")
	}
	s := skipRunes(args[0].String(), start-1)
	matches := re.FindAllStringSubmatchIndex(s, n)
	if len(matches) < n || group > re.NumSubexp() || matches[n-1][2*group] < 0 {
		return row.Null, nil
	}
	return row.Text(s[matches[n-1][2*group]:matches[n-1][2*group+1]]), nil
})
