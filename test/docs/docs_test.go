package docs

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"weir/internal/service/cli"
	"weir/internal/service/query"
)

const root = "../.."

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"weir": func() { os.Exit(cli.Main()) }})
}

// example is a fenced block. Its fence names its language, and may then name a file to keep it in.
type example struct{ heading, language, file, text string }

var fenceOrHeading = regexp.MustCompile("(?ms)^```(\\w*) ?(\\S*)\n(.*?)^```$|^#+ ([^\n]*)")

func examplesOf(t *testing.T, path string) (examples []example) {
	page, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		t.Fatal(err)
	}
	heading := ""
	for _, m := range fenceOrHeading.FindAllStringSubmatch(string(page), -1) {
		if m[4] != "" {
			heading = m[4]
		} else {
			examples = append(examples, example{heading, m[1], m[2], m[3]})
		}
	}
	return examples
}

func pages(t *testing.T) []string {
	paths, err := filepath.Glob(root + "/docs/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatal("there are no pages: ", err)
	}
	return append(paths, root+"/README.md")
}

// What a section takes for granted is set up by the section of that heading in testdata's page of the same name.
func TestEveryExampleRuns(t *testing.T) {
	for _, path := range pages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			given := examplesOf(t, filepath.Join("testdata", filepath.Base(path)))
			for _, e := range examplesOf(t, path) {
				for ; len(given) > 0 && given[0].heading == e.heading; given = given[1:] {
					r.follow(given[0])
				}
				r.follow(e)
			}
			if len(given) > 0 {
				t.Errorf("there is no example under %q", given[0].heading)
			}
			for _, file := range r.unchecked {
				r.run(file)
			}
		})
	}
}

func (r *reader) follow(e example) {
	if e.file != "" {
		r.write(e.file, e.text)
	}
	switch e.language {
	case "yaml":
		r.keepYAML(e)
	case "json":
		for values := json.NewDecoder(strings.NewReader(e.text)); ; {
			if err := values.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				r.Fatalf("%v in:\n%s", err, e.text)
			}
		}
	case "sh":
		r.runAll(e.text)
	case "console":
		for _, exchange := range strings.Split("\n"+e.text, "\n$ ")[1:] {
			command, want, _ := strings.Cut(exchange, "\n")
			if got := r.run(command); !matches(got, want) {
				r.Errorf("%s printed:\n%s\nand the page says:\n%s", command, got, want)
			}
		}
	case "sql":
		_, err := query.Catalog{Topics: true}.Load(e.text)
		r.must(err)
	case "protobuf", "text":
	default:
		r.Fatalf("give this example a language; docs/development.md lists them:\n%s", e.text)
	}
}

// keepYAML leaves the check to the page's end, as the files that an app names may follow it.
func (r *reader) keepYAML(e example) {
	if e.file == "" {
		e.file = strings.Repeat("_", len(r.unchecked)) + "example.yaml"
		r.write(e.file, e.text)
	}
	if strings.Contains(e.text, "\ntests:") {
		r.unchecked = append(r.unchecked, "weir test "+e.file)
	} else {
		r.unchecked = append(r.unchecked, "weir check "+e.file)
	}
}

// matches ignores white space, and lets three dots stand for anything.
func matches(got, want string) bool {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(want)), `\.\.\.`, ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(squeeze(got))
}

var (
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	notInSlug = regexp.MustCompile(`[^a-z0-9 _-]`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, path := range pages(t) {
		page, _ := os.ReadFile(path)
		for _, m := range link.FindAllStringSubmatch(string(page), -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			if _, err := os.Stat(target); err != nil || m[2] != "" && !hasAnchor(target, m[2]) {
				t.Errorf("%s: the link %s leads nowhere", path, m[0][1:])
			}
		}
	}
}

func hasAnchor(path, anchor string) bool {
	page, _ := os.ReadFile(path)
	for _, m := range fenceOrHeading.FindAllStringSubmatch(string(page), -1) {
		if strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(m[4]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
