package secured

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// copyAs writes an app that copies its input, for the site's user with these rights.
func (s *site) copyAs(rights []right) {
	s.Helper()
	s.become("", rights)
	s.write("app.yaml", s.named(`
name: @
kafka:
  brokers: `+address(mutualPort)+`
  `+mutualTLS+`
sources: {events: {topic: in-@}}
streams: {copy: {from: events, to: out-@}}
`))
	s.must(s.admin.CreateTopic(s.Context(), s.named("in-@"), 2))
}

// lacking returns the documented rights of a run, and those of an audit, without one operation.
func (s *site) lacking(operation string) []right {
	rights := append(s.documented("run"), right{"Read", "topic", "out-@"})
	return slices.DeleteFunc(rights, func(r right) bool { return r.operation == operation })
}

// put writes a record of about each size, in text that compression cannot shorten much. An empty key is null.
func (s *site) put(key string, sizes ...int) {
	s.Helper()
	var records []*kgo.Record
	for _, size := range sizes {
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(rand.Text())
		}
		r := &kgo.Record{Topic: s.named("in-@"), Value: fmt.Appendf(nil, `{"v":%q}`, text.String())}
		if key != "" {
			r.Key = []byte(key)
		}
		records = append(records, r)
	}
	client, err := s.admin.NewClient(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	s.must(err)
	defer client.Close()
	s.must(client.ProduceSync(s.Context(), records...).FirstErr())
}

// set returns once the broker reports a topic's new setting.
func (s *site) set(topic, key, value string) {
	s.Helper()
	altered, err := s.admin.Admin.AlterTopicConfigs(
		s.Context(),
		[]kadm.AlterConfig{{Name: key, Value: &value}},
		s.named(topic),
	)
	s.must(err)
	s.must(altered[0].Err)
	s.eventually("the setting applies", func() bool {
		described, err := s.admin.Admin.DescribeTopicConfigs(s.Context(), s.named(topic))
		s.must(err)
		return slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool {
			return c.Key == key && c.MaybeValue() == value
		})
	})
}

func TestTopicsMayBeRestrictedWhileTheAppRuns(t *testing.T) {
	for name, withheld := range map[string]string{"described": "", "hidden": "DescribeConfigs"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.copyAs(s.lacking(withheld))
			s.put("", 10, 50_000)
			in := s.start()
			s.awaitInputCommitted()

			for _, topic := range []string{"out-@", "@.dead"} {
				s.set(topic, "cleanup.policy", "compact")
				s.set(topic, "max.message.bytes", "20000")
			}
			s.put("", 10)
			s.put("k", slices.Repeat([]int{1000}, 200)...)
			s.put("k", 50_000, 10)
			s.awaitInputCommitted()
			// There are 203 results and two dead records.
			s.expect("audit", 0, "all 205 results were written once")
			if warnings := strings.Count(in.log.String(), "settings of the topic out-"); withheld != "" &&
				warnings != 1 {
				t.Errorf("%d warnings of the hidden settings, want 1", warnings)
			}
		})
	}
}

func TestADeletedOutputThatMayNotBeCreatedStopsTheApp(t *testing.T) {
	s := newSite(t)
	s.copyAs(slices.DeleteFunc(s.documented("run"), func(r right) bool {
		return r == right{"Create", "topic", "out-@"}
	}))
	s.must(s.admin.CreateTopic(s.Context(), s.named("out-@"), 1))
	s.put("", 10, 10)
	in := s.startToStop("the topic out-@ was deleted, and cannot be created again")
	s.awaitInputCommitted()
	s.must(s.admin.DeleteTopics(s.Context(), s.named("out-@")))
	s.put("", 10)
	s.eventually("it stops", in.stopped.Load)

	s.must(s.admin.CreateTopic(s.Context(), s.named("out-@"), 1))
	s.expect("run", 0)
	s.awaitInputCommitted()
}

func TestTopicsAreChangedWithinTheControllersQuota(t *testing.T) {
	s := newSite(t)
	s.feed(0, 15)
	s.writeApp(plaintextPort, "\nparallelism: 8")
	// The broker lets a burst of two seconds' worth through. The app's topics have 29 partitions.
	quota, err := s.admin.Admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("weir-" + s.name)}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "controller_mutation_rate", Value: 4}},
	}})
	s.must(err)
	s.must(quota[0].Err)
	s.grant(s.name, right{"Read", "topic", "in-@"}) // after which the quota applies too
	const waiting = "waiting for the cluster's quota"
	s.expect("run", 0, waiting)
	s.expect(reset, 0, "was reset")
}

func TestARunSaysOnceWhatWillGrowWithoutDeleteRecords(t *testing.T) {
	s := newSite(t)
	s.feed(0, 30)
	s.become("", s.lacking("Delete"))
	printed := s.expect(
		"run",
		0,
		"cannot trim the topics @.changelog.topic.in-@, @.shuffle.sums, @.changelog.sums",
		"Allow DeleteRecords",
	)
	if strings.Count(printed, "cannot trim") != 1 {
		t.Error(printed)
	}
}
