package code

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"weir/internal/data/row"
)

func load(t testing.TB, text string) *Program {
	t.Helper()
	p, mistakes := Load(Source{Text: text, File: "rules.star"}, DefaultMaxSteps)
	if p == nil {
		t.Fatalf("%s\n%+v", text, mistakes)
	}
	return p
}

// resultOf returns as JSON what a function with this body gives for x, or its failure.
func resultOf(t *testing.T, body string, x row.Value) string {
	t.Helper()
	p := load(t, "def f(x):\n    "+strings.ReplaceAll(body, "\n", "\n    "))
	v, _, err := p.Functions()["f"].NewCall()([]row.Value{x})
	if err != nil {
		return err.Error()
	}
	return string(v.AppendJSON(nil))
}

func TestNumbersMixByValue(t *testing.T) {
	for expression, want := range map[string]string{
		"0.1 + 0.2 == 0.3":                        "true",
		"[7 / 2, 4 / 2, 1 / 3, 2 * 1.50, 1 - .5]": "[3.5,2,0.333333333333333333,3.00,0.5]",
		"[type(4 / 2), type(1e3), type(7 // 2)]":  `["decimal","decimal","int"]`,
		"[-7.5 // 2, -7.5 % 2, 7 % -2.5, -(0.5)]": "[-4,0.5,-0.5,-0.5]",

		"[2.0 == 2, 2 != 2.0, 2 < 2.5, 2.5 <= 2, 3 >= 3.0, 0.5 == None, 1 == True]":           "[true,false,true,false,true,false,false]",
		"[[1, (2.0,)] == [1.0, (2,)], {'a': 1} == {'a': 1.0}, (1, 2) < (1.0, 2.5)]":           "[true,true,true]",
		"[2 in [2.0], 2.0 in (2,), 2.0 in range(3), 2.5 in range(3), 2.0 not in {2: 0}]":      "[true,true,true,false,false]",
		"[min(3, 2.5), max([1.5, 2]), max(['a', 'b'], key=lambda s: 0.5 if s == 'a' else 0)]": `[2.5,2,"a"]`,
		"sorted([3, 0.5, 2.0, 2, 1], reverse=True)":                                           "[3,2.0,2,1,0.5]",
		"[{2.0: 'a'}[2], {2: 'a'}.get(4 / 2), dict([(1.0, 'a')])[1]]":                         `["a","a","a"]`,
		"[len(set([1, 1.0, (2,), (2.0,), 0.5, 0.50])), [5, 2.0].index(2)]":                    "[3,1]",
		"[1, 1.0].index(1, 1)": "1",
		"'%.2f %f' % (2, 12345678901234567.89) + ' %(a)d %(a)s' % {'a': 1.5}": `"2.00 12345678901234567.890000 1 1.5"`,
		"getattr([5, 2.0], 'index')(2)":                                       "1",
		"[int(-2.7), abs(-2.5), float('1.10'), sum([1, 0.5]), bool(0.0)]":     "[-2,2.5,1.10,1.5,false]",
		"[round(2.5), round(-2.5), round(1.005, 2), round(15, -1)]":           "[3,-3,1.01,20]",
		"'%d%% %s %f' % (2.9, 1.50, 0.5) + ' {}'.format(0.10)":                `"2% 1.50 0.500000 0.10"`,
		"12345678901234567890123 + 0.5":                                       "12345678901234567890123.5",
	} {
		if got := resultOf(t, "return "+expression, row.Null); got != want {
			t.Errorf("%s is %s, and not %s", expression, got, want)
		}
	}
}

func TestAMovingAverageGoesOnForEver(t *testing.T) {
	call := load(t, "def f(average, v):\n    return 0.9 * average + 0.1 * v").Functions()["f"].NewCall()
	average := row.Int(0)
	for i := range 2000 {
		var err error
		if average, _, err = call([]row.Value{average, row.Int(7)}); err != nil {
			t.Fatal(i, err)
		}
	}
	if got := row.Round(average, 50, row.HalfAway).Canonical(); got != row.Int(7) {
		t.Errorf("the average is %s", got)
	}
}

func TestAugmentedAssignmentsKeepTheirMeaning(t *testing.T) {
	const body = `calls = []
def key():
    calls.append(1)
    return "k"
d = {"k": 3}
d[key()] /= 2
d[key()] *= 4
a = [1]
alias = a
a += [2]
e = {}
same = e
e |= {"z": 1}
n = 7
n %= 4
(n) <<= 1
return [d, len(calls), alias, same, n]`
	if got, want := resultOf(t, body, row.Null), `[{"k":6.0},2,[1,2],{"z":1},6]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestValuesPassBothWays(t *testing.T) {
	for given, want := range map[row.Value]string{
		row.Null:             `["NoneType",null]`,
		row.Time(1500):       `["int",1500]`,
		row.FromJSON("2.00"): `["int",2]`,
		row.FromJSON("2.50"): `["decimal",2.50]`,
		row.FromJSON("1e30"): `["int",1000000000000000000000000000000]`,
		row.Text("é\n"):      `["string","é\n"]`,
		row.FromJSON(`{"b": [true, 0.1], "a": {}}`): `["dict",{"b":[true,0.1],"a":{}}]`,
	} {
		if got := resultOf(t, "return (type(x), x)", given); got != want {
			t.Errorf("%s gave %s, and not %s", given, got, want)
		}
	}
}

func TestFailuresSayWhereAndWhy(t *testing.T) {
	for body, want := range map[string]string{
		"y = 1\nreturn y / 0":               "rules.star:3, in f: division by zero",
		"return int('x')":                   "rules.star:2, in f: int: invalid literal",
		"return 1.5 < 'a'":                  "decimal < string not implemented",
		"return {'a': 1}.a":                 `write ["a"]`,
		"return {1: 2}":                     "use str(key)",
		"return set([1])":                   "a set, which JSON cannot hold",
		"return 'é'[:1]":                    "codepoints()",
		"a = []\na.append(a)\nreturn a":     "holds itself",
		"return f(x)":                       "calls nest more than 1000 deep",
		"n = 2\nwhile True:\n    n = n * n": "more than 1000 digits",
		"n = 2\nwhile True:\n    n <<= 500": "more than 1000 digits",
		"return 'x' * 9000000":              "more than 8 MiB",
		"for i in range(99000):\n    x = i * 2 < 5\nfail('done')": "fail: done",
	} {
		if got := resultOf(t, body, row.Null); !strings.Contains(got, want) {
			t.Errorf("%s\ngave %s\nwant %s", body, got, want)
		}
	}
}

func TestNoBuiltInOutrunsTheLimitOfSteps(t *testing.T) {
	const doubled = "a = (1,)\nb = (1,)\nfor i in range(80):\n    a, b = (a, a), (b, b)\n"
	for _, body := range []string{
		"while True:\n    pass",
		"return 'x' * 2000000000",
		"return [0] * 1000000000",
		"return list(range(1000000000))",
		"return sorted(range(1000000000))",
		"return sum(range(1000000000))",
		"return max(*range(1000000000))",
		"return set(range(1000000000))",
		"[].extend(range(1000000000))",
		"s = 'x'\nwhile True:\n    s += s",
		"a = [1]\nwhile True:\n    a += a",
		"a = [0] * 100000\nwhile True:\n    b = a[1:]",
		"s = 'x' * 100000\nreturn s.replace('x', s)",
		"s = 'x' * 100000\nreturn s.join([''] * 100000)",
		"s = 'x' * 100000\nreturn ''.join([s] * 100000)",
		"s = 'x' * 100000\nreturn ('{0}' * 100000).format(s)",
		"s = 'x' * 100000\nreturn ('%(s)s' * 100000) % {'s': s}",
		"return ('é' * 1000000).strip('x' * 2000000 + 'é')",
		"s = 'x' * 100000\nreturn s.startswith((s + 'y',) * 200000)",
		"d = {'x' * 1000000: 1}\nfor i in range(9000):\n    dict(d)",
		"return str([int('9' * 999)] * 100000)",
		"return ('a,' * 12000000).split(',')",
		doubled + "return str(a)",
		doubled + "return a == b",
		doubled + "return {a: 1}",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := resultOf(t, body, row.Null)
		runtime.ReadMemStats(&after)
		if !strings.Contains(got, "limit of 1000000 steps") {
			t.Errorf("%s\ngave %.200s", body, got)
		}
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 256 {
			t.Errorf("%s\nallocated %d MiB", body, allocated)
		}
	}
}

func TestAFunctionKeepsNothingBetweenCalls(t *testing.T) {
	p := load(t, `seen = []
add = seen.extend
def counter():
    n = [0]
    def count(x):
        n[0] += 1
    return count
closure = counter()
def top_level(x):
    seen.append(x)
def default(x, kept={}):
    kept[x] = 1
def bound(x):
    add([x])
def endless(x):
    while x:
        pass
    return 1`)
	for _, name := range []string{"closure", "top_level", "default", "bound"} {
		_, _, err := p.Functions()[name].NewCall()([]row.Value{row.Int(1)})
		if err == nil || !strings.Contains(err.Error(), "frozen") {
			t.Errorf("%s gave %v", name, err)
		}
	}
	call := p.Functions()["endless"].NewCall()
	_, effort, failure := call([]row.Value{row.Bool(true)})
	if _, _, err := call([]row.Value{row.Bool(false)}); failure == nil || effort < DefaultMaxSteps || err != nil {
		t.Errorf("an endless call gave %v with effort %d, and the next %v", failure, effort, err)
	}
}

func TestMistakesAreFoundAtLoad(t *testing.T) {
	for text, want := range map[string]string{
		"def f(x):\n    return y":              "2:12 undefined: y",
		"def f(x)\n    return 1":               "2:1 got newline",
		"x = 1\nload('/etc/passwd', 'a')":      "2:1 load reaches no file",
		"import math":                          "the code has no modules",
		"def f(x):\n    return x is None":      "write == None",
		"def f(x):\n    raise Error()":         "write fail(message)",
		"def f():\n    return 1 // 0\nx = f()": "2:14 floored division by zero",
		"while True:\n    pass":                "limit of 1000000 steps",
		"def make():\n    def f():\n        f()\n    return f\ng = make()":                               "calls itself",
		"def make():\n    t = ()\n    for i in range(60):\n        t = (t, t)\n    return t\nt = make()": "too deeply nested",
		"x = 1e-2000": "1:5 the number has more than 1000 digits",
	} {
		p, mistakes := Load(Source{Text: text}, DefaultMaxSteps)
		if p != nil {
			t.Fatalf("%s was loaded", text)
		}
		m := mistakes[0]
		if got := fmt.Sprintf("%d:%d %s; %s", m.Line, m.Column, m.Message, m.Fix); !strings.Contains(got, want) {
			t.Errorf("%s\ngave %s\nwant %s", text, got, want)
		}
	}
}

func TestADigestFollowsWhatAFunctionUses(t *testing.T) {
	const text = "LIMIT = 1\ndef helper(x):\n    return x + 2\ndef f(x):\n    return helper(x)\ndef other(x):\n    return 3\n"
	digest := load(t, text).Functions()["f"].Digest()
	for old, changes := range map[string]bool{"1": true, "2": true, "3": false} {
		if got := load(t, strings.Replace(text, old, "9", 1)).Functions()["f"].Digest(); (got != digest) != changes {
			t.Errorf("after an edit of %s the digest is %s, and was %s", old, got, digest)
		}
	}
}

func TestEffectsOfAHandler(t *testing.T) {
	key := Key{
		Columns: Fields{Names: []string{"id", "day"}, Values: []row.Value{row.Int(7), row.Time(0)}},
		State:   []byte(`{"n":1}`), Timers: MaxTimers - 1, HasTimer: func(at int64) bool { return at == 20 },
	}
	for body, want := range map[string]string{
		"out.emit({'v': row['_time'], 'id': 8})":                         `[{"id":8,"day":"1970-01-01T00:00:00Z","v":10}] [] [] `,
		"return {'n': state['n'] + row['v']}":                            `[] [] [] {"n":1.5}`,
		"return False":                                                   `[] [] [] false`,
		"out.timer(10); out.timer(20 / 2); out.timer(20); out.cancel(3)": `[] [10] [] `,
		"out.cancel(20); out.timer(30); out.timer(31); out.cancel(30)":   `[] [31] [20] `,

		"out.timer(9)":                                      "can be set for 10 or later",
		"out.timer(10.5)":                                   "want whole milliseconds",
		"out.timer(30); out.timer(31)":                      "limit of 10000 timers",
		"[out.emit({}) for i in range(10001)]":              "limit of 10000 emitted rows",
		"[out.emit({'s': 'x' * 999999}) for i in range(9)]": "limit of 8 MiB of emitted rows",
		"out.emit([1])":                                     "want a dict",
		"return 'x' * 1048577":                              "the state has more than 1 MiB",
	} {
		handler := load(t, "def f(row, state, out):\n    "+body).NewHandler("f", "f")
		effects, err := handler.OnRow(key, 10, Fields{Names: []string{"v"}, Values: []row.Value{row.FromJSON("0.5")}})
		if err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s\ngave %v\nwant %s", body, err, want)
			}
			continue
		}
		got := fmt.Sprintf("%s %d %d %s", effects.Rows, effects.Set, effects.Cancelled, effects.State)
		if got != want {
			t.Errorf("%s\ngave %s\nwant %s", body, got, want)
		}
	}
	_, err := load(t, "def f(time, state, out):\n    out.timer(time)").NewHandler("f", "f").OnTimer(key, 10)
	if err == nil || !strings.Contains(err.Error(), "11 or later") {
		t.Errorf("a timer that set itself again gave %v", err)
	}
}

func FuzzCode(f *testing.F) {
	f.Add("def f(x):\n    a = {1.0: [x]}\n    a[1] += sorted([2, .5])[::-1]\n    return '%s' % a, x not in a")
	f.Add("f = lambda x, *a, k=1e3, **b: [y / k for y in (x, 2) if y != x]")
	f.Fuzz(func(t *testing.T, text string) {
		p, mistakes := Load(Source{Text: text}, 10_000)
		if (p == nil) != (len(mistakes) > 0) {
			t.Fatalf("%v, and the mistakes %v", p, mistakes)
		}
		for _, function := range p.Functions() {
			call, args := function.NewCall(), []row.Value{row.FromJSON(`[1.5,"a"]`)}
			first, _, _ := call(args)
			if second, _, _ := call(args); first.String() != second.String() {
				t.Errorf("%s gave %s, and then %s", function.Usage(), first, second)
			}
		}
	})
}

func BenchmarkCall(b *testing.B) {
	p := load(b, `def twice(x):
    return x * 2
def luhn(number):
    digits = [int(d) for d in reversed(list(number.elems()))]
    doubled = [2 * d - 9 if d > 4 else 2 * d for d in digits[1::2]]
    return sum(digits[0::2] + doubled) % 10 == 0
def endless(x):
    while True:
        x = x % 7 + 1`)
	for name, arg := range map[string]row.Value{
		"twice": row.Int(4), "luhn": row.Text("4539578763621486"), "endless": row.Int(4),
	} {
		b.Run(name, func(b *testing.B) {
			call := p.Functions()[name].NewCall()
			for b.Loop() {
				if _, _, err := call([]row.Value{arg}); (err != nil) != (name == "endless") {
					b.Fatal(err)
				}
			}
		})
	}
}
