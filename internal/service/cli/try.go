package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"weir/app"
	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/lang/clause"
	"weir/internal/operator/output"
	"weir/internal/service/local"
	"weir/internal/service/status"
	"weir/topology"
)

func tryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try APP --input SOURCE=FILE...",
		Short: "Run an app on files, with no broker",
		Long: `Run an app on files of JSON, CSV or text, close every window, and print the results, one to a line.
If the app has several output topics, each line is JSON that starts with its _topic.
A row that is withdrawn by a null value is printed as {"_key":...,"_null":true}.
Counts, late and dead records, and how far out of order the input is, go to standard error.`,
		Example: `  weir try app.yaml --input events=events.jsonl
  cat events.jsonl | weir try app.yaml --input events=-`,
		Args: takes(1, 1<<10, "one app file"),
	}
	inputs := cmd.Flags().
		StringArray("input", nil, "`SOURCE=FILE`, where - is standard input; give it once for each file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		signal.Reset(
			os.Interrupt,
			syscall.SIGTERM,
		) // there is nothing to commit, and reading a terminal cannot be cancelled
		a, err := loadApp(cmd, args[0])
		if err != nil {
			return err
		}
		files, err := openInputs(a, slices.Concat(*inputs, args[1:]), cmd.InOrStdin())
		if err != nil {
			return err
		}
		for _, s := range a.Sources {
			if s.Table != nil && !slices.ContainsFunc(files, func(f inputFile) bool { return f.topic == s.Topic }) {
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: the table %s is empty; add --input %[1]s=FILE\n", s.Name)
			}
		}
		for _, f := range files {
			if f.source.KeyFormat.Kind != "" {
				const fix = "a test file can give them, for `weir test`"
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s has no Kafka keys, so _key is null; %s\n", f.name, fix)
			}
		}
		return try(a, files, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}

type inputFile struct {
	io.Reader // an open file lasts as long as the process
	name      string
	topic     string
	source    *app.Source
}

func openInputs(a *app.App, inputs []string, stdin io.Reader) ([]inputFile, error) {
	if len(inputs) == 0 {
		return nil, fmt.Errorf("there is no input; add --input %s=FILE", a.Sources[0].Name)
	}
	var files []inputFile
	for _, input := range inputs {
		name, path, named := strings.Cut(input, "=")
		if !named {
			return nil, fmt.Errorf("%q names no source; write --input %s=%s", input, a.Sources[0].Name, input)
		}
		source, err := a.Source(name)
		if err != nil {
			return nil, err
		}
		file := inputFile{Reader: stdin, name: path, topic: source.Topic, source: source}
		if path != "-" {
			file.Reader, err = os.Open(path)
			if err != nil {
				return nil, fmt.Errorf("cannot read the input of %s: %w", name, err)
			}
		} else if slices.ContainsFunc(files, func(f inputFile) bool { return f.name == "-" }) {
			return nil, errors.New("standard input can be read only once; name a file for the other input")
		}
		files = append(files, file)
	}
	return local.TablesFirst(a, files, func(f inputFile) string { return f.topic }), nil
}

func try(a *app.App, files []inputFile, stdout, stderr io.Writer) error {
	plan := topology.NewPlan(a, nil)
	several := len(slices.DeleteFunc(slices.Clone(plan.Topics), func(t topology.Topic) bool {
		return t.Role != topology.Output
	})) > 1
	isLines := lineTopics(a)
	results := bufio.NewWriter(stdout)
	rejects := bufio.NewWriter(stderr)
	defer a.Functions.PrintTo(func(line string) { fmt.Fprintln(rejects, line) })()
	now := time.Now().UnixMilli()
	keyKinds := local.KeyKinds(a)
	runner := local.NewOfRecords(plan, func() int64 { return now }, func(topic topology.Topic, record row.Record) {
		value := record.Value
		if value == nil {
			value = spellWithdrawal(output.ReadableKey(keyKinds[topic.Name], record.Key), local.CutOf(record.Headers))
		} else if several && isLines[topic.Name] {
			value = append(jsonscan.AppendQuoted([]byte(`{"_raw":`), row.View(value)), '}')
		}
		switch {
		case topic.Role != topology.Output:
			fmt.Fprintf(rejects, "%s\n", value)
		case several && value[jsonscan.Space(row.View(value), 1)] == '}':
			fmt.Fprintf(results, "{\"_topic\":%q}\n", topic.Name)
		case several:
			fmt.Fprintf(results, "{\"_topic\":%q,%s\n", topic.Name, value[1:])
		default:
			fmt.Fprintf(results, "%s\n", value)
		}
	})
	show := func() error { return errors.Join(results.Flush(), rejects.Flush()) }

	usually := runner.SyncEvery
	for _, file := range files {
		runner.SyncEvery = usually
		if isViewed(a, file.topic) { // a commit nets a view's changes, and each is to be shown
			runner.SyncEvery = 1
		}
		// Showing results before each read keeps up with a pipe that stays open.
		in := readerFunc(func(p []byte) (int, error) {
			if err := errors.Join(runner.Sync(), show()); err != nil {
				return 0, failed(err)
			}
			defer func() { now = time.Now().UnixMilli() }()
			return file.Read(p)
		})
		if err := local.ReadFile(file.source, in, func(value []byte) error {
			return failed(runner.Feed(file.topic, 0, row.Record{Value: value, Timestamp: now}))
		}); err != nil {
			return errors.Join(show(), fmt.Errorf("%s: %w", file.name, err))
		}
	}
	err := runner.Flush()
	for _, warning := range runner.Doubts() {
		fmt.Fprintln(rejects, "warning:", warning)
	}
	status.WriteCounts(rejects, a, runner.Counts())
	for _, s := range a.Sources {
		if disorder := status.DescribeDisorder(s, runner.Disorder(s, 0)); disorder.Records > 0 &&
			len(plan.MergedWith(s)) > 0 {
			fmt.Fprintf(rejects, "source %s is %s\n", s.Name, disorder)
		}
	}
	return failed(errors.Join(err, show()))
}

// isViewed reports whether a topic is that of a table which a plain view is made from.
func isViewed(a *app.App, topic string) bool {
	return slices.ContainsFunc(a.Streams, func(s *app.Stream) bool { return s.View != nil && s.View.Reads(topic) })
}

// spellWithdrawal gives the line that stands for a null value.
func spellWithdrawal(key []byte, cut string) []byte {
	line := []byte(`{"_key":`)
	if key == nil {
		line = append(line, "null"...)
	} else {
		line = jsonscan.AppendQuoted(line, row.View(key))
	}
	line = append(line, `,"_null":true`...)
	if cut != "" {
		line = jsonscan.AppendQuoted(append(line, `,"`+clause.AsOfColumn+`":`...), cut)
	}
	return append(line, '}')
}

// lineTopics has the outputs whose values are text or CSV.
func lineTopics(a *app.App) map[string]bool {
	topics := map[string]bool{}
	for _, s := range a.Streams {
		for _, to := range s.Sinks() {
			topics[to.Topic] = to.Text || to.CSV != nil
		}
	}
	return topics
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
