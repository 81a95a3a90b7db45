//go:build unix

package debezium

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// view is one way to read a table of the database.
type view struct {
	connector connector
	table     table
	key       string
	// timed takes the versions' times from a column.
	timed bool
	// captured reads it with `cdc: debezium`.
	captured bool
	// withLarge compares the large columns too.
	withLarge bool
}

func (v view) name() string {
	name := v.connector.name + "_" + v.table.name + "_by_" + v.key
	if v.timed {
		name += "_timed"
	}
	if v.captured {
		name += "_cdc"
	}
	return name
}

// weirApp is an app of views.
type weirApp struct {
	*world
	name, file, stateDir string
	views                []view
}

func (w *world) newApp(name string, views []view) weirApp {
	a := weirApp{world: w, name: w.prefix + "-" + name, stateDir: w.TempDir(), views: views}
	var declared, streams strings.Builder
	for _, v := range views {
		var timeFrom string
		if v.timed {
			timeFrom = ", time: {from: changed}"
		}
		format := "format: " + v.connector.format
		if v.captured {
			format = "cdc: debezium"
		}
		fmt.Fprintf(&declared, "  %s: {topic: %s, %s, key: [%s]%s}\n",
			v.name(), w.topic(v.connector, v.table.name), format, v.key, timeFrom)
		columns := smallColumns
		for _, c := range largeColumns {
			if v.withLarge {
				columns += ", " + c.name
			}
		}
		fmt.Fprintf(&streams, "  view_%s: {from: %[1]s, select: [%s], to: %s}\n", v.name(), columns, a.output(v))
	}
	a.file = writeFile(w.T, "app.yaml",
		fmt.Sprintf("name: %s\nparallelism: 1\ntables:\n%sstreams:\n%s", a.name, &declared, &streams))
	return a
}

func (a weirApp) output(v view) string { return a.name + "-" + v.name() }

func (a weirApp) command(ctx context.Context, verb string, flags ...string) *exec.Cmd {
	args := append([]string{verb, a.file, "--brokers", brokers()}, flags...)
	if verb == "run" {
		args = append(args, "--http", "off", "--instance", "a", "--state-dir", a.stateDir)
	}
	cmd := exec.CommandContext(ctx, *binary, args...)
	cmd.Env = append(os.Environ(), beWeir+"=1")
	return cmd
}

func (a weirApp) start() *process { return start(a.T, a.command(a.Context(), "run"), os.Kill) }

// finish runs a command to its end, and fails the test unless its exit code is 0.
func (a weirApp) finish(verb string, flags ...string) {
	a.Helper()
	ctx, cancel := context.WithTimeout(a.Context(), patience)
	defer cancel()
	printed, err := a.command(ctx, verb, flags...).CombinedOutput()
	if err != nil {
		a.Errorf("weir %s of %s: %v\n%.6000s", verb, a.name, err, printed)
	}
}

func (a weirApp) position() int64 { return a.committed(a.name) }

// committed is the sum of a group's offsets.
func (w *world) committed(group string) (sum int64) {
	offsets, _ := w.admin.FetchOffsets(w.Context(), group) // the group may not exist yet
	for _, offset := range offsets.Sorted() {
		sum += offset.At
	}
	return sum
}

// rows holds each row's columns, as JSON text, by its key.
type rows map[string]map[string]json.RawMessage

// requireEqualsDatabase drains the app, and then compares and audits its views.
func (a weirApp) requireEqualsDatabase() {
	a.finish("run", "--drain")
	got := map[string]rows{}
	for _, v := range a.views {
		got[a.output(v)] = rows{}
	}
	for _, r := range a.read(slices.Collect(maps.Keys(got))...) {
		delete(got[r.Topic], string(r.Key))
		if r.Value != nil {
			got[r.Topic][string(r.Key)] = a.parseRow(r.Value)
		}
	}
	compared := 0
	for _, v := range a.views {
		want := rows{}
		for line := range strings.Lines(a.db.run(v.table.query(v.withLarge))) {
			columns := a.parseRow([]byte(line))
			want[strings.Trim(string(columns[v.key]), `"`)] = columns
		}
		compared += len(want)
		found := differences(got[a.output(v)], want)
		if len(found) > 0 || len(want) == 0 {
			a.Errorf("%s has %d differences from the table's %d rows:\n%s",
				a.output(v), len(found), len(want), strings.Join(found[:min(len(found), 3)], "\n"))
		}
	}
	a.finish("audit")
	a.Logf("%s: compared %d rows of %d views", a.name, compared, len(a.views))
}

func (w *world) parseRow(value []byte) (columns map[string]json.RawMessage) {
	must(w.T, json.Unmarshal(value, &columns))
	return columns
}

func differences(got, want rows) (found []string) {
	for key := range got {
		if want[key] == nil {
			found = append(found, key+" is not in the table")
		}
	}
	for key, columns := range want {
		if got[key] == nil {
			found = append(found, key+" is not in the view")
			continue
		}
		for name, value := range columns {
			if string(got[key][name]) != string(value) {
				found = append(found, fmt.Sprintf("%s has the %s %.50s, not %.50s", key, name, got[key][name], value))
			}
		}
	}
	slices.Sort(found)
	return found
}
