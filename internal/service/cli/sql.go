package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"weir/app"
	"weir/internal/data/textfile"
	"weir/internal/kafka"
	"weir/internal/lang/sql"
	"weir/internal/lang/yamlfile"
	"weir/internal/service/query"
	"weir/internal/service/trial"
)

// asking is a run of `weir sql`.
type asking struct {
	*inputFlags
	query.Catalog
	times           []string
	asJSON, asTable bool

	app *app.App // nil without --app
}

func sqlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql [QUERY]",
		Short: "Answer a query on files or topics, or give a prompt",
		Long: `Answer a query from the records that are there now. It writes nothing to Kafka.
A name in FROM is a file of --input; else a source, table or stream of --app; else a topic of JSON at --brokers.
The result is a table on a terminal, and otherwise JSON lines. Of changing rows it shows the current ones.
With no query it gives a prompt, or takes queries from standard input, each ended by a semicolon.`,
		Example: `  weir sql 'SELECT page, count(*) AS views FROM clicks GROUP BY page' --brokers localhost:9092
  weir sql 'SELECT * FROM orders WHERE amount > 100 LIMIT 5' --input orders=orders.jsonl
  weir sql --app app.yaml`,
		Args: takes(0, 1, "one query, in quotes"),
	}
	k := &asking{inputFlags: addInputFlags(cmd, "NAME", "read topics from this Kafka")}
	cmd.Flags().
		StringVar(&k.App, "app", "", "take the sources, tables, streams, functions and connection of this app `FILE`")
	cmd.Flags().
		StringArrayVar(&k.times, "time", nil, "`[NAME=]FIELD` has the event time of an input that no app declares")
	cmd.Flags().StringVar(&k.Delay, "delay", "5s", "with --follow, how far such an input may be out of order")
	cmd.Flags().BoolVar(&k.asJSON, "json", false, "print JSON lines, also on a terminal")
	cmd.Flags().BoolVar(&k.asTable, "table", false, "print a table, also into a pipe")
	cmd.MarkFlagsMutuallyExclusive("json", "table")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := k.prepare(); err != nil {
			return err
		}
		stdin, isFile := cmd.InOrStdin().(*os.File)
		switch {
		case len(args) == 1:
			_, err := k.answer(args[0])
			return err
		case k.readsStandardInput():
			return errors.New("standard input cannot hold both records and queries; give the query as an argument")
		case isFile && term.IsTerminal(int(stdin.Fd())):
			return k.prompt(stdin)
		}
		return k.script(cmd.InOrStdin())
	}
	return cmd
}

func (k *asking) readsStandardInput() bool {
	return slices.Contains(slices.Concat(slices.Collect(maps.Values(k.Files))...), "-")
}

func (k *asking) prepare() (err error) {
	if k.App != "" {
		if k.app, err = app.Load(k.App); err != nil {
			return err
		}
	}
	k.Files = map[string][]string{}
	for _, input := range k.files {
		name, path, isNamed := strings.Cut(input, "=")
		if !isNamed {
			name, path = strings.TrimSuffix(filepath.Base(input), filepath.Ext(input)), input
		}
		k.Files[name] = append(k.Files[name], path)
	}
	k.Times = map[string]string{}
	for _, given := range k.times {
		name, field, isNamed := strings.Cut(given, "=")
		if !isNamed {
			name, field = "", given
		}
		if isNamed && len(*k.brokers) == 0 && k.Files[name] == nil {
			return fmt.Errorf("--time names %q, which is no input; give it a name of --input", name)
		}
		k.Times[name] = field
	}
	k.Topics = len(*k.brokers) > 0
	switch hasDelay := k.cmd.Flags().Changed("delay"); {
	case k.app != nil && (hasDelay || len(k.times) > 0):
		return errors.New("--time and --delay cannot go with --app; set the source's time there")
	case hasDelay && !k.follow:
		return errors.New("without --follow no record is late; remove --delay")
	case k.app == nil && !k.Topics && len(k.files) == 0:
		return errors.New("there is no input; add --brokers, --input NAME=FILE or --app")
	case !k.follow:
		k.Delay = ""
	}
	return k.check(k.readsKafka())
}

// readsKafka is also true of an app's own brokers, unless files stand in for its topics.
func (k *asking) readsKafka() bool { return k.Topics || k.app != nil && len(k.files) == 0 }

// answer returns the columns that it has shown.
func (k *asking) answer(text string) ([]string, error) {
	if strings.EqualFold(strings.Trim(sql.OnOneLine(text), "; "), "show tables") {
		names, err := k.inputNames()
		for _, name := range names {
			fmt.Fprintln(k.cmd.OutOrStdout(), name)
		}
		return nil, failed(err)
	}
	a, err := k.Load(text)
	if problems, isWrong := errors.AsType[yamlfile.Problems](err); isWrong && k.app == nil {
		for i, p := range problems {
			problems[i].Fix = strings.ReplaceAll(p.Fix, "the source's time.from", "--time")
		}
	}
	if err != nil {
		return nil, err
	}
	in, err := k.inputOf(a)
	for _, file := range in.Files {
		if file.Name != "-" {
			defer file.Reader.(io.Closer).Close()
		}
	}
	if err != nil {
		return nil, err
	}
	ctx, stop := interruptible(context.WithoutCancel(k.cmd.Context()), in)
	defer stop()
	columns, err := query.Answer(ctx, a, in, k.screen())
	return columns, trialError(err)
}

func (k *asking) inputOf(a *app.App) (in trial.Input, err error) {
	in = trial.Input{Last: k.last, Follow: k.follow}
	if k.readsKafka() {
		in.Kafka = new(k.brokers.or(a))
	}
	var inputs []string
	for _, s := range a.Sources {
		if len(k.Files[s.Name]) == 0 && in.Kafka == nil {
			return in, fmt.Errorf("the query needs %s; add --input %[1]s=FILE, or --brokers", s.Name)
		}
		for _, path := range k.Files[s.Name] {
			inputs = append(inputs, s.Name+"="+path)
		}
	}
	readsTopics := slices.ContainsFunc(a.Sources, func(s *app.Source) bool { return len(k.Files[s.Name]) == 0 })
	if !readsTopics && (k.last > 0 || k.follow) {
		return in, errors.New("--last and --follow are for topics, and this query reads only files; remove them")
	}
	in.Files, err = openInputs(a, inputs, k.cmd.InOrStdin())
	return in, err
}

func (k *asking) screen() query.Screen {
	screen := query.Screen{Out: k.cmd.OutOrStdout(), Err: k.cmd.ErrOrStderr(), Table: k.asTable}
	if out, isFile := screen.Out.(*os.File); isFile && term.IsTerminal(int(out.Fd())) {
		screen.Table = !k.asJSON
		_, screen.Lines, _ = term.GetSize(int(out.Fd())) // 0 if it is not known
	}
	return screen
}

// inputNames lists what FROM can name.
func (k *asking) inputNames() (names []string, err error) {
	names = slices.Collect(maps.Keys(k.Files))
	if k.app != nil {
		for _, s := range k.app.Sources {
			names = append(names, s.Name)
		}
		for _, s := range k.app.Streams {
			names = append(names, s.Name)
		}
	} else if k.Topics {
		var topics []string
		topics, err = k.topicNames()
		names = append(names, topics...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

func (k *asking) topicNames() ([]string, error) {
	ctx, cancel := context.WithTimeout(k.cmd.Context(), time.Minute)
	defer cancel()
	cluster, err := kafka.Connect(ctx, kafka.Config{Brokers: *k.brokers})
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	topics, err := cluster.Admin.ListTopics(ctx)
	return topics.Names(), err
}

// script stops at the first query that fails.
func (k *asking) script(in io.Reader) error {
	pending := ""
	err := textfile.ReadLines(in, func(line []byte) error {
		pending += string(line) + "\n"
		for mayEnd := strings.Contains(string(line), ";"); mayEnd || len(pending) > sql.MaxLength; {
			text, rest, found := sql.CutStatement(pending)
			if !found && len(text) <= sql.MaxLength {
				break
			}
			pending = rest
			if err := k.answerUnlessBlank(text); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return k.answerUnlessBlank(pending)
}

func (k *asking) answerUnlessBlank(text string) (err error) {
	if !sql.IsBlank(text) {
		_, err = k.answer(strings.TrimLeft(text, "\n"))
	}
	return err
}

func (k *asking) prompt(stdin *os.File) error {
	history := ""
	if cache, err := os.UserCacheDir(); err == nil {
		history = filepath.Join(cache, "weir", "sql-history")
	}
	prompt := query.NewPrompt(stdin, k.cmd.ErrOrStderr(), history)
	names, err := k.inputNames()
	if err != nil {
		return failed(err)
	}
	prompt.Names = slices.Concat(names, declaredColumns(k.app))
	fmt.Fprintln(
		k.cmd.ErrOrStderr(),
		"End a query with a semicolon. Tab completes, SHOW TABLES; lists the inputs, and Ctrl-D leaves.",
	)
	for {
		text, err := prompt.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return failed(err)
		}
		columns, err := k.answer(text)
		if err != nil {
			fmt.Fprintln(k.cmd.ErrOrStderr(), err)
		}
		prompt.Names = append(prompt.Names, columns...)
	}
}

func declaredColumns(a *app.App) (names []string) {
	if a == nil {
		return nil
	}
	for _, s := range a.Sources {
		names = slices.AppendSeq(names, maps.Keys(s.Fields.Of))
	}
	for _, s := range a.Streams {
		if query := s.Flow().Query; query == "" || query == s.Name {
			names = append(names, s.Columns()...)
		}
	}
	for _, guess := range a.Guesses {
		names = append(names, guess.Name)
	}
	return names
}
