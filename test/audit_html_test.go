package test

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/app"
	"weir/internal/audit"
)

var (
	pageSection = regexp.MustCompile(`(?s)<section id="(\w+)".*?</section>`)
	pageTag     = regexp.MustCompile(`<[^>]*>`)
)

// sections holds phrases by the id of the section that must have them. An @ stands for the world's prefix.
type sections map[string][]string

// pageShows requires phrases in the text of an audit's HTML report, which it returns.
func (w *world) pageShows(a *app.App, o audit.Options, want sections) string {
	w.Helper()
	r, _ := w.auditReport(a, o)
	var page strings.Builder
	w.must(r.WriteHTML(&page, "v1"))
	texts := map[string]string{}
	for _, found := range pageSection.FindAllStringSubmatch(page.String(), -1) {
		text := html.UnescapeString(pageTag.ReplaceAllString(found[0], " "))
		texts[found[1]] = strings.Join(strings.Fields(text), " ")
	}
	for id, phrases := range want {
		for _, phrase := range phrases {
			if !strings.Contains(texts[id], string(w.text(phrase))) {
				w.Errorf("the section %s lacks %q:\n%s", id, phrase, texts[id])
			}
		}
	}
	return page.String()
}

func TestTheHTMLReportOfEachVerdict(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 2)
	w.feedWithFaults()
	w.pageShows(a, audit.Options{}, sections{
		"verdict":  {"Verdict: inconclusive", "not a pass", "never run"},
		"unjudged": {"No result and no count was judged"},
		"input":    {"@events 0 0 none 28 @events 1 0 none 25"},
	})

	w.drain(a, how{})
	w.openTransaction(w.recordOf("out", "aborted"))(kgo.TryAbort)
	w.feed(25, 26, 1)
	w.pageShows(a, audit.Options{}, sections{
		"verdict":  {"Verdict: exact", "all 9 results"},
		"judged":   {"@out results 6 0 0 0 0 0 0", "processed 2 0", "too late 1 0", "Total 9 0 0 0 0 0 0"},
		"unjudged": {"No result was left unchecked", "goes on for 1 offsets", "Aborted records: 1."},
		"counts": {
			"Input events Records read 53 passed on 52 skipped: they hold no row 0 dead: they could not be used 1",
			"Step sums from events to @out Rows in 52 used 50", "closed 1", "processed 1 Results out 6 These agree",
		},
		"samples": {`"window_end":"1970-01-01T00:00:20Z"`, `"v":"lots"`, "not JSON", `"t":3`},
		"input":   {"@events 0 0 28 29 @events 1 0 25 25"},
	})

	w.pageShows(a, audit.Options{From: new(int64(60_000))}, sections{
		"verdict":  {"Verdict: inconclusive", "nothing was judged"},
		"judged":   {"Only results from 1970-01-01T00:01:00Z were", "@out results 0 0 0 0 0 6 0"},
		"unjudged": {"Unchecked: 9.", "outside the time range are unchecked"},
	})

	const markup = `</pre><script>alert(1)</script><img src=x>`
	first := w.read(w.prefix + "out")[w.prefix+"out"][0]
	forged := strings.Replace(string(first.Value), `"n":`, `"n":100`, 1)
	w.produce(
		&kgo.Record{Topic: w.prefix + "out", Key: first.Key, Value: []byte(forged)},
		w.recordOf("out", markup+"\u202e\xff"+strings.Repeat("x", 100_000)),
	)
	page := w.pageShows(a, audit.Options{}, sections{
		"verdict": {"Verdict: not exact", "1 wrong"},
		"judged":  {"@out results 5 0 1 0 1 0 0"},
		"faults":  {"wrong in @out", "Expected " + string(first.Value), "Written " + forged, markup + `\u202e`},
	})
	if regexp.MustCompile(`<script|<img|\x{202e}|x{1000}`).MatchString(page) {
		t.Errorf("a record reached the page as it was:\n%s", page)
	}
}

func TestTheHTMLReportSaysWhichCountsAreWrongOrUnconfirmed(t *testing.T) {
	w := newWorld(t)
	a := w.setUp(sums, 1)
	w.feed(0, 45, 1)
	ran := w.load(strings.Replace(sums, "from: events", "from: events\n    where: t <> 44", 1))
	w.drain(ran, how{})
	w.pageShows(takenFor(a, ran), audit.Options{}, sections{
		"verdict": {"Verdict: not exact"},
		"counts":  {"Some counts are wrong", "Wrong: used: 44 committed, 45 recomputed"},
	})

	w.removeBefore("events", 0, 12)
	w.pageShows(ran, audit.Options{}, sections{
		"unjudged": {"Retention has removed input", "The windows of sums that start before"},
		"counts":   {"could not confirm"},
		"input":    {"@events 0 12 45 45"},
	})
}
