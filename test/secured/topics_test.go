package secured

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheTopicCommandsNeedJustTheirDocumentedACLs(t *testing.T) {
	page, err := os.ReadFile("../../docs/security.md")
	if err != nil {
		t.Fatal(err)
	}
	// The harness adds the app file to each.
	for name, command := range map[string]string{
		"peek":          "peek in-@ --last 1 --app",
		"init":          "init --topic in-@ --app",
		"send":          "send in-@ FILE --app",
		"send --create": "send new-@ FILE --create --app",
		"generate":      "generate --records 1",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.feed(0, 3)
			s.write("records.jsonl", "{}")
			command := strings.Replace(s.named(command), "FILE", filepath.Join(s.dir, "records.jsonl"), 1)
			topic := "in-@"
			if name == "send --create" {
				topic = "new-@"
			}
			listed := regexp.MustCompile("(?m)^\\| [^|]*`" + name + "`[^|]* \\| ([A-Z][\\w, ]+) \\|$").
				FindSubmatch(page)
			if listed == nil {
				t.Fatal("the page lists no rights")
			}
			var rights []right
			for operation := range strings.SplitSeq(string(listed[1]), ", ") {
				rights = append(rights, right{operation, "topic", topic})
			}
			for i, lacking := range rights {
				if i == 0 && len(rights) > 1 { // with Create alone, the topic would come to exist
					continue
				}
				s.become(fmt.Sprint(i), append(without(rights, i), right{"Describe", "topic", topic}))
				if name == "generate" { // whose events for a source with no fields give Kafka's own words
					s.expect(command, 1, "AUTHORIZATION_FAILED")
				} else {
					s.expect(command, 1, lacking.refusal())
				}
			}
			s.become("all", rights)
			s.expect(command, 0)
		})
	}
}
