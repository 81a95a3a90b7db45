package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"weir/app"
	"weir/internal/audit"
	"weir/internal/audit/oracle"
	"weir/internal/base/progress"
	"weir/internal/base/suggest"
	"weir/internal/kafka"
	"weir/internal/service/local"
	"weir/internal/service/trial"
)

// These keep an explanation within memory.
const (
	maxExplainedPanes   = 1000
	maxExplainedRecords = 1_000_000
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain APP --stream STREAM ([--group NAME=VALUE]... --time TIME | --key KEY)",
		Short: "List the input records behind a result, and those that missed it",
		Long: `List the input records in each pane of one stream and group that holds an event time, and those
that missed it and why: late, filtered, duplicate, unmatched, dead, or not yet read by the app. Records
are followed through chained streams, joins and the panes in between.
A running aggregate needs no time. With --key, list the records that a changing row now stands on.
For over, match and process, --group gives the values of per, and the results are those of that time.

It reads all of the input topics, and changes nothing. With --input it reads files instead, as
"weir try" does, and needs no broker.`,
		Example: `  weir explain app.yaml --stream daily --group merchant_id=m1 --time '2026-03-02 10:00'
  weir explain app.yaml --stream balances --key alice
  weir explain app.yaml --stream activity --group user_id=7 --time 2026-03-02T10:00:05Z --input events=events.jsonl`,
		Args: takes(1, 1<<10, "one app file"),
	}
	brokers := brokersFlag(cmd, overrideBrokers)
	asJSON := jsonFlag(cmd)
	var q oracle.Question
	cmd.Flags().
		StringVar(&q.Stream, "stream", "", "the `name` of a stream with a window, aggregates, changing rows, over, match or process")
	groups := cmd.Flags().
		StringArray("group", nil, "`NAME=VALUE`; give it once for each column of group_by or per, and write null for null")
	cmd.Flags().String("time", "", "an event `time` that the pane holds")
	key := cmd.Flags().String("key", "", "the `text` of a changing row's key, as in a or [\"a\",1], instead of a group")
	cmd.Flags().IntVar(&q.MaxRecords, "limit", 100, "show at most this many `records` in each list, the earliest first")
	cmd.Flags().IntVar(&q.MaxPanes, "panes", 10, "show at most this many `panes`, where windows overlap")
	inputs := cmd.Flags().
		StringArray("input", nil, "`SOURCE=FILE` to read instead of the topic, where - is standard input; give it once for each file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a, err := loadApp(cmd, args[0])
		if err != nil {
			return err
		}
		for _, pair := range args[1:] { // either flag may be followed by several pairs
			name, _, _ := strings.Cut(pair, "=")
			if _, err := a.Source(name); err == nil && len(*inputs) > 0 {
				*inputs = append(*inputs, pair)
			} else {
				*groups = append(*groups, pair)
			}
		}
		if cmd.Flags().Changed("key") {
			q.Key = key
		}
		if err := completeQuestion(cmd, a, &q, *groups); err != nil {
			return err
		}
		var e *audit.Explanation
		switch {
		case len(*inputs) == 0:
			e, err = explainTopics(cmd, a, q, brokers.or(a))
		case len(*brokers) > 0:
			err = errors.New("--input reads files instead of topics, so it cannot go with --brokers")
		default:
			e, err = explainFiles(cmd, a, q, *inputs)
		}
		if err != nil {
			return err
		}
		return printReport(cmd, e, *asJSON)
	}
	return cmd
}

// completeQuestion checks the flags, and adds the group and the time.
func completeQuestion(cmd *cobra.Command, a *app.App, q *oracle.Question, groups []string) error {
	if q.MaxRecords < 1 || q.MaxPanes < 1 || q.MaxPanes > maxExplainedPanes ||
		q.MaxRecords > maxExplainedRecords/q.MaxPanes {
		return fmt.Errorf(
			"--limit and --panes must be at least 1, --panes at most %d, and the two multiplied at most %d",
			maxExplainedPanes,
			maxExplainedRecords,
		)
	}
	if q.Key != nil {
		return checkKeyQuestion(a, q.Stream, len(groups) > 0 || cmd.Flags().Changed("time"))
	}
	if i := slices.IndexFunc(a.Streams, func(s *app.Stream) bool { return s.Name == q.Stream }); i >= 0 {
		if s := a.Streams[i]; s.Flow().Changes && (!s.Grouped() || s.Top != nil) {
			return fmt.Errorf("the stream %s has changing rows and no panes; name a row with --key", s.Name)
		}
	}
	stream, err := groupedStream(a, q.Stream)
	if err != nil {
		return err
	}
	q.Group, err = groupValues(stream, groups)
	if err != nil {
		return err
	}
	at, err := eventTimeFlag(cmd, "time", a)
	switch {
	case at != nil:
		q.Time = *at
	case err == nil && stream.RowByRow != nil:
		const fault = "the stream %s has %s; add --time with the event time of a row or a result"
		return fmt.Errorf(fault, stream.Name, stream.RowByRow.Key())
	case err == nil && !stream.Running():
		return fmt.Errorf("the stream %s has windows; add --time with an event time that the pane holds", stream.Name)
	}
	return err
}

func checkKeyQuestion(a *app.App, name string, namesPane bool) error {
	var changing []string
	for _, s := range a.Streams {
		hasKey := s.Flow().Identified || s.To != nil
		switch {
		case s.Flow().Changes && hasKey:
			changing = append(changing, s.Name)
		case s.Name == name && s.Flow().Changes:
			return fmt.Errorf("nothing says which row of %s is which; ask about a stream that reads it", name)
		case s.Name == name:
			return fmt.Errorf(
				"the rows of %s never change, so --key names none; for a pane, use --group and --time",
				name,
			)
		}
	}
	switch {
	case namesPane:
		return errors.New("--key names a row by itself; remove --group and --time")
	case len(changing) == 0:
		return errors.New("no stream of the app has changing rows; remove --key, and use --group and --time")
	case name == "":
		return fmt.Errorf("add --stream with one of: %s", strings.Join(changing, ", "))
	case !slices.Contains(changing, name):
		return fmt.Errorf("the app has no stream %q; %s", name, suggest.Fix(name, changing))
	}
	return nil
}

func groupedStream(a *app.App, name string) (*app.Stream, error) {
	var grouped []string
	for _, s := range a.Streams {
		switch {
		case !s.Grouped() && s.RowByRow == nil:
		case s.Name == name:
			return s, nil
		default:
			grouped = append(grouped, s.Name)
		}
	}
	switch {
	case len(grouped) == 0:
		return nil, errors.New("no stream of the app has a window or aggregates, so there is no pane to explain")
	case name == "":
		return nil, fmt.Errorf("add --stream with one of: %s", strings.Join(grouped, ", "))
	case slices.ContainsFunc(a.Streams, func(s *app.Stream) bool { return s.Name == name }):
		return nil, fmt.Errorf(
			"the stream %s has no window or aggregates, so it has no panes; use one of: %s",
			name,
			strings.Join(grouped, ", "),
		)
	}
	return nil, fmt.Errorf("the app has no stream %q; %s", name, suggest.Fix(name, grouped))
}

// groupValues returns the text of each column of group_by or per, in their order.
func groupValues(s *app.Stream, pairs []string) ([]string, error) {
	columns, given := audit.GroupNames(s), map[string]string{}
	key := "group_by"
	if s.RowByRow != nil {
		key = "per"
	}
	for _, pair := range pairs {
		name, value, named := strings.Cut(pair, "=")
		_, repeated := given[name]
		switch {
		case len(columns) == 0:
			return nil, fmt.Errorf("the stream %s has no %s; remove %q", s.Name, key, pair)
		case !named:
			return nil, fmt.Errorf("%q names no column; write --group %s=VALUE", pair, columns[0])
		case !slices.Contains(columns, name):
			return nil, fmt.Errorf("the stream %s has no group column %q; %s", s.Name, name, suggest.Fix(name, columns))
		case repeated:
			return nil, fmt.Errorf("the group column %q is given twice", name)
		}
		given[name] = value
	}
	values := make([]string, len(columns))
	for i, name := range columns {
		var found bool
		values[i], found = given[name]
		if !found {
			return nil, fmt.Errorf(
				"the stream %s groups by %s; add --group %s=VALUE",
				s.Name,
				strings.Join(columns, ", "),
				name,
			)
		}
	}
	return values, nil
}

func explainTopics(cmd *cobra.Command, a *app.App, q oracle.Question, config kafka.Config) (*audit.Explanation, error) {
	cluster, err := kafka.Connect(cmd.Context(), config)
	if err != nil {
		return nil, failed(err)
	}
	defer cluster.Close()
	e, err := audit.Auditor{
		Cluster: cluster,
		Show:    progress.Reporter{Out: cmd.ErrOrStderr()},
	}.Explain(cmd.Context(), a, q)
	return e, failed(kafka.ToRead(err))
}

// explainFiles numbers each topic's records from 0, as `weir try` does.
func explainFiles(cmd *cobra.Command, a *app.App, q oracle.Question, inputs []string) (*audit.Explanation, error) {
	signal.Reset(os.Interrupt, syscall.SIGTERM) // reading a terminal cannot be cancelled
	files, err := openInputs(a, inputs, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	files = local.TablesFirst(a, files, func(f trial.File) string { return f.Source.Topic })
	offsets, now := map[string]int64{}, time.Now().UnixMilli()
	return audit.ExplainRecords(a, q, func(take func(*oracle.Record) error) error {
		for _, file := range files {
			topic := file.Source.Topic
			if err := local.ReadFile(file.Source, file, func(value []byte) error {
				record := &oracle.Record{Topic: topic, Offset: offsets[topic], Timestamp: now, Value: value}
				offsets[topic]++
				return failed(take(record))
			}); err != nil {
				return fmt.Errorf("%s: %w", file.Name, err)
			}
		}
		return nil
	})
}
