package flink

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"weir/test/internal/brokerless"
)

// results has each key's matches, and a match is its measures as text.
type results [keysPerPattern][]string

// add takes a JSON array of the key and then the measures.
func (r *results) add(array []byte) error {
	var values []*float64
	if err := json.Unmarshal(array, &values); err != nil {
		return fmt.Errorf("%s: %w", array, err)
	}
	var measures []string
	for _, v := range values[1:] {
		if v == nil {
			v = &null
		}
		measures = append(measures, spell(*v))
	}
	key := int(*values[0])
	r[key] = append(r[key], strings.Join(measures, " "))
	return nil
}

func (tr trial) patternText() string {
	var parts []string
	for _, e := range tr.pattern {
		text := e.name + e.quantifier()
		if e.reluctant {
			text += "?"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}

func (e element) quantifier() string {
	short := map[[2]int]string{{1, 1}: "", {0, 1}: "?", {0, unbounded}: "*", {1, unbounded}: "+"}
	if text, ok := short[[2]int{e.least, e.most}]; ok {
		return text
	}
	switch e.most {
	case e.least:
		return fmt.Sprintf("{%d}", e.least)
	case unbounded:
		return fmt.Sprintf("{%d,}", e.least)
	}
	return fmt.Sprintf("{%d,%d}", e.least, e.most)
}

const appFile = `name: matches
sources:
  input: {time: {from: t}}
streams:
  matched:
    from: input
    match:
      per: [k]
      pattern: %s
      define: {%s}
      within: %dms
      after: %s
    select: {measures: "list_value(k, %s)"}
    to: output
`

func (tr trial) app() string {
	var defines, measures []string
	for _, e := range tr.pattern {
		if !e.condition.isAbsent() {
			defines = append(defines, fmt.Sprintf("%s: %q", e.name, e.condition.text(e.name, false)))
		}
	}
	for _, m := range tr.measures {
		measures = append(measures, m.text(false))
	}
	after := "past_last_row"
	if tr.nextRow {
		after = "next_row"
	}
	return fmt.Sprintf(appFile,
		tr.patternText(), strings.Join(defines, ", "), tr.within, after, strings.Join(measures, ", "))
}

func (tr trial) askWeir() (r results, err error) {
	input := brokerless.Input{Partitions: 3, CommitEvery: tr.commitEvery}
	for _, e := range tr.input {
		value := fmt.Sprintf(`{"k":%d,"id":%d,"t":%d,"kind":%d,"v":%s}`, e.key, e.id, e.time, e.kind, spell(e.v))
		input.Records = append(input.Records, brokerless.Record{Partition: int32(e.key % 3), JSON: value})
	}
	lines, err := brokerless.Run(tr.app(), input)
	if err != nil {
		return r, err
	}
	for _, line := range lines {
		var result struct{ Measures json.RawMessage }
		if err := json.Unmarshal([]byte(line), &result); err != nil {
			return r, err
		}
		if err := r.add(result.Measures); err != nil {
			return r, err
		}
	}
	return r, nil
}

const query = "SELECT * FROM input MATCH_RECOGNIZE (PARTITION BY k ORDER BY rowtime, id MEASURES %s " +
	"AFTER MATCH SKIP %s PATTERN (%s) WITHIN INTERVAL '%d' SECOND DEFINE %s)"

func (tr trial) sql() string {
	var defines, measures []string
	for _, e := range tr.pattern {
		if !e.condition.isAbsent() {
			defines = append(defines, e.name+" AS "+e.condition.text(e.name, true))
		}
	}
	for i, m := range tr.measures {
		measures = append(measures, fmt.Sprintf("%s AS m%d", m.text(true), i))
	}
	after := "PAST LAST ROW"
	if tr.nextRow {
		after = "TO NEXT ROW"
	}
	return fmt.Sprintf(query,
		strings.Join(measures, ", "), after, tr.patternText(), tr.within/1000, strings.Join(defines, ", "))
}

// answer is what Flink says to a trial.
type answer struct {
	results results
	refusal string
}

// askFlink runs all trials in one JVM.
func askFlink(jars string, trials []trial) ([]answer, error) {
	var questions, complaints strings.Builder
	for i, tr := range trials {
		var rows []string
		for _, e := range tr.input {
			rows = append(rows, fmt.Sprintf("%d,%d,%d,%d,%s", e.key, e.id, e.time, e.kind, spell(e.v)))
		}
		fmt.Fprintf(&questions, "%d\t%s\t%s\n", i, tr.sql(), strings.Join(rows, ";"))
	}
	// Most of the time goes into code that runs once, which the optimising compiler cannot repay.
	java := exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m", "-XX:+UseSerialGC",
		"-Xms1g", "-cp", filepath.Join(jars, "*"), "AskFlink.java")
	java.Stdin = strings.NewReader(questions.String())
	java.Stderr = &complaints
	out, err := java.Output()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, complaints.String())
	}

	answers := make([]answer, len(trials))
	for line := range strings.Lines(string(out)) {
		name, text, _ := strings.Cut(line, "> ")
		i, err := strconv.Atoi(name)
		if err != nil {
			return nil, fmt.Errorf("a line names no query: %s", line)
		}
		if array, isResult := strings.CutPrefix(text, "+I"); !isResult {
			answers[i].refusal = text
		} else if err := answers[i].results.add([]byte(array)); err != nil {
			return nil, err
		}
	}
	return answers, nil
}
