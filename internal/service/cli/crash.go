package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weir/bench/crash"
	"weir/bench/fault"
	"weir/bench/product"
	"weir/bench/report"
	"weir/bench/rig"
	"weir/bench/workload"
	"weir/internal/base/progress"
	"weir/internal/base/suggest"
)

type crashFlags struct {
	backlog                  *workload.Backlog
	scenarios, peerScenarios []string
	peers                    []string
	seeds, instances         int
	options                  crash.Options
}

func crashCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crash",
		Short: "Kill Weir and its peers while they work, and audit what they wrote",
		Long: `Drain the windowed-highcard backlog while the product is SIGKILLed and restarted, and hold
every committed pane against a batch recomputation. The exit code is 0 only if Weir is
shown to be exactly-once in every scenario.

With --workload bank, three instances keep balances from seeded transfers, under consistent.
Every revision of a balance must be exact, and no total but 0 may be published. Its defaults
are ` + bankDefaultsText() + `.

The scenarios that are not run by default fail brokers, the network, the disk or topics
under Weir, while it reads a steady feed.`,
		Example: `  weir bench crash --records 3000000 --scenario publishing --out report
  weir bench crash --brokers localhost:9092 --peer bench/peers/flink/fast.yaml
  weir bench crash --brokers localhost:9092 --workload bank --peer bench/peers/flink/bank.yaml:200000
  weir bench crash --brokers localhost:9092 --scenario freeze,retention --kills 2`,
		Args: noArgs,
	}
	f := crashFlags{backlog: backlogFlags(cmd)}
	flags := cmd.Flags()
	brokers := brokersFlag(cmd, benchBrokers)
	asJSON := jsonFlag(cmd)
	flags.StringVar(
		&f.options.Workload,
		"workload",
		workload.Name,
		"what to compute: "+strings.Join(workload.Names, " or "),
	)
	flags.IntVar(&f.instances, "instances", 1, "how many instances of Weir run at once; takeover has at least 2")
	flags.StringSliceVar(
		&f.scenarios,
		"scenario",
		scenarioNames(),
		"Weir's scenarios; also "+strings.Join(faultNames(), ", ")+", or "+allFaults+" for all of those but the last",
	)
	flags.StringSliceVar(&f.peerScenarios, "peer-scenario", []string{string(crash.Random)}, "the peers' scenarios")
	flags.StringArrayVar(
		&f.peers,
		"peer",
		nil,
		"a product to run too, as `FILE[:RECORDS]`; a slow one can take a shorter backlog",
	)
	flags.IntVar(&f.options.Kills, "kills", 10, "kills in each run, or tries at each fault")
	flags.StringVar(
		&f.options.FaultOptions.Nodes,
		"nodes",
		"",
		"for faults of brokers, a `program` that takes kill, stop or start, and a broker's id",
	)
	flags.StringVar(
		&f.options.FaultOptions.Toxiproxy,
		"toxiproxy",
		"",
		"for faults of the network, the API's `address` of a toxiproxy with a proxy for each broker",
	)
	flags.StringVar(
		&f.options.FaultOptions.Memory,
		"memory",
		"",
		"the memory budget of the app that faults strike, as a `size`",
	)
	flags.IntVar(&f.seeds, "seeds", 2, "how many seeds to run, from --seed on")
	flags.DurationVar(
		&f.options.SessionTimeout,
		"session-timeout",
		6*time.Second,
		"Weir's, after which a takeover begins at the latest",
	)
	takeover := flags.Duration(
		"takeover",
		time.Second,
		"Weir's, with a standby, in the scenario of that name; 0 for neither",
	)
	flags.DurationVar(&f.options.Patience, "patience", time.Minute, "how long a product's position may stand still")
	out := flags.String("out", "", "a `directory` for report.html, report.md and report.json")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.takeWorkload(cmd); err != nil {
			return err
		}
		if err := f.resolve(len(*brokers) > 0); err != nil {
			return err
		}
		if *out != "" {
			if err := makeOutDir(*out); err != nil {
				return err
			}
		}
		r, err := rig.Open(cmd.Context(), *brokers, progress.Reporter{Out: cmd.ErrOrStderr()})
		if err != nil {
			return failed(err)
		}
		defer r.Close()
		f.options.Subject.Product = product.Weir(r.Weir, f.options.SessionTimeout)
		f.options.Subject.Instances = f.instances
		f.options.Subject.Takeover = *takeover
		f.options.FaultOptions.Weir = r.Weir
		result, err := crash.Benchmark(cmd.Context(), r, f.options)
		if *out != "" {
			err = errors.Join(err, report.Save(*out, result))
		}
		if printErr := printVerdict(
			cmd,
			crashReport{result},
			*asJSON,
			result.Verdict == crash.ExactlyOnce,
		); err == nil {
			return printErr
		}
		return failed(err)
	}
	return cmd
}

type crashReport struct{ *crash.Report }

func (r crashReport) WriteText(w io.Writer) { report.Text(w, r.Report) }

// bankDefaults are the flags that have other defaults with the bank.
var bankDefaults = []struct{ flag, value string }{
	{"records", "2000000"}, {"keys", "1000"}, {"partitions", "6"}, {"instances", "3"},
}

func bankDefaultsText() string {
	var words []string
	for _, d := range bankDefaults {
		words = append(words, "--"+d.flag, d.value)
	}
	return strings.Join(words, " ")
}

// takeWorkload checks the workload, and applies its defaults.
func (f *crashFlags) takeWorkload(cmd *cobra.Command) error {
	flags := cmd.Flags()
	name := f.options.Workload
	if !slices.Contains(workload.Names, name) {
		return fmt.Errorf("there is no workload %q; %s", name, suggest.Fix(name, workload.Names))
	}
	for _, d := range bankDefaults {
		if name != workload.Bank || flags.Changed(d.flag) {
			continue
		}
		if err := flags.Set(d.flag, d.value); err != nil {
			return err
		}
	}
	if f.instances < 1 || f.instances > product.MostInstances {
		return fmt.Errorf("--instances must be from 1 to %d", product.MostInstances)
	}
	return nil
}

// resolve checks the flags, and completes the options but for the subject's product.
func (f *crashFlags) resolve(onKafka bool) (err error) {
	o, b := &f.options, f.backlog
	if err := checkBacklog(b); err != nil {
		return err
	}
	if o.Kills < 1 || f.seeds < 1 || f.seeds > 100 || o.Patience <= 0 || o.SessionTimeout < time.Second {
		return errors.New(
			"--kills must be at least 1, --seeds from 1 to 100, --patience above 0, and --session-timeout at least 1s",
		)
	}
	o.Keys, o.Partitions, o.Floor, o.Subject.Records = b.Keys, b.Partitions, true, b.Records
	for i := range uint64(f.seeds) {
		o.Seeds = append(o.Seeds, b.Seed+i)
	}
	kills, err := f.takeFaults(onKafka)
	if err == nil && (len(kills) > 0 || len(o.Faults) == 0) {
		o.Subject.Scenarios, err = parseScenarios(kills, append(scenarioNames(), append(faultNames(), allFaults)...))
	}
	if err != nil {
		return err
	}
	peerScenarios, err := parseScenarios(f.peerScenarios, scenarioNames())
	if err != nil {
		return err
	}
	for _, text := range f.peers {
		peer := crash.Entry{Scenarios: peerScenarios, Records: b.Records}
		if i := strings.LastIndexByte(text, ':'); i >= 0 {
			peer.Records, err = strconv.Atoi(text[i+1:])
			if err != nil || peer.Records < 1 {
				return fmt.Errorf("--peer cannot be %q; write FILE, or FILE:RECORDS", text)
			}
			text = text[:i]
		}
		peer.Product, err = product.Load(text)
		if err != nil {
			return err
		}
		if peer.Workload != o.Workload {
			return fmt.Errorf(
				"%s computes the workload %s; give --workload %[2]s, or another peer",
				text,
				peer.Workload,
			)
		}
		if peer.Name == "weir" || slices.ContainsFunc(o.Peers, func(e crash.Entry) bool {
			return e.Name == peer.Name && e.Records == peer.Records
		}) {
			return fmt.Errorf("the name %s in %s is taken; give the product another", peer.Name, text)
		}
		o.Peers = append(o.Peers, peer)
	}
	return nil
}

// allFaults stands for every fault but the soak.
const allFaults = "faults"

// takeFaults puts the faults among the scenarios into the options, and returns the other names.
func (f *crashFlags) takeFaults(onKafka bool) (others []string, err error) {
	o := &f.options
	o.FaultOptions.Tries = o.Kills
	o.FaultOptions.Seed = f.backlog.Seed
	o.FaultOptions.Patience = o.Patience
	for _, s := range fault.Scenarios {
		if !slices.Contains(f.scenarios, s.Name) && (s.Name == fault.Soak || !slices.Contains(f.scenarios, allFaults)) {
			continue
		}
		if o.Workload != workload.Name {
			return nil, fmt.Errorf(
				"the scenario %s has an app and a feed of its own; run it without --workload",
				s.Name,
			)
		}
		if !onKafka {
			return nil, fmt.Errorf("the scenario %s needs a real Kafka; give --brokers", s.Name)
		}
		if err := s.Check(o.FaultOptions); err != nil {
			return nil, err
		}
		o.Faults = append(o.Faults, s)
	}
	return slices.DeleteFunc(slices.Clone(f.scenarios), func(name string) bool {
		return name == allFaults || slices.Contains(faultNames(), name)
	}), nil
}

func faultNames() (names []string) {
	for _, s := range fault.Scenarios {
		names = append(names, s.Name)
	}
	return names
}

func scenarioNames() (names []string) {
	for _, s := range crash.Scenarios {
		names = append(names, string(s))
	}
	return names
}

func parseScenarios(names, offered []string) (scenarios []crash.Scenario, err error) {
	for _, name := range names {
		if !slices.Contains(scenarioNames(), name) {
			return nil, fmt.Errorf("there is no scenario %q; %s", name, suggest.Fix(name, offered))
		}
	}
	scenarios = slices.DeleteFunc(slices.Clone(crash.Scenarios), func(s crash.Scenario) bool {
		return !slices.Contains(names, string(s))
	})
	if len(scenarios) == 0 {
		return nil, errors.New("name at least one scenario of: " + strings.Join(scenarioNames(), ", "))
	}
	return scenarios, nil
}
