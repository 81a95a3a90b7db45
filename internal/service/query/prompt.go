package query

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/term"

	"weir/internal/lang/expr"
	"weir/internal/lang/sql"
)

// Prompt reads queries from a terminal.
type Prompt struct {
	// Names are completed beside the keywords and the functions.
	Names []string

	in       *os.File
	terminal *term.Terminal
	history  *history
	typed    string // and not yet returned
}

var keywords = strings.Fields(`SELECT DISTINCT FROM WHERE GROUP BY HAVING ORDER LIMIT WITH UNION ALL AS JOIN LEFT RIGHT
	FULL CROSS ON USING EXISTS AND OR NOT NULL BETWEEN LIKE CASE WHEN THEN ELSE END DESC UNNEST TABLE TUMBLE HOP CUMULATE
	SESSION DESCRIPTOR INTERVAL SECOND MINUTE HOUR DAY OVER PARTITION ROWS RANGE UNBOUNDED PRECEDING CURRENT ROW_NUMBER LAG
	QUALIFY SYSTEM_TIME MATCH_RECOGNIZE MEASURES PATTERN WITHIN DEFINE SHOW TABLES`)

var builtInNames = strings.Fields("window_start window_end window_time _time _timestamp _key _topic _partition _offset")

// NewPrompt keeps its history in a file, unless that path is empty.
func NewPrompt(in *os.File, out io.Writer, historyPath string) *Prompt {
	p := &Prompt{in: in, history: loadHistory(historyPath)}
	p.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&clearingKeys{Reader: in}, out}, "")
	p.terminal.History = p.history
	p.terminal.AutoCompleteCallback = p.complete
	return p
}

// Read returns the next query, which a semicolon ends, or io.EOF.
func (p *Prompt) Read() (string, error) {
	for {
		query, rest, found := sql.CutStatement(p.typed)
		if found {
			p.typed = rest
			if !sql.IsBlank(query) {
				p.history.keep(query)
				return strings.TrimSpace(query), nil
			}
			continue
		}
		line, err := p.readLine()
		if err != nil {
			return "", err
		}
		if sql.IsBlank(p.typed) &&
			slices.Contains([]string{"exit", "quit", `\q`}, strings.Trim(strings.ToLower(line), " ;")) {
			return "", io.EOF
		}
		p.typed += line + "\n"
	}
}

func (p *Prompt) readLine() (string, error) {
	descriptor := int(p.in.Fd())
	before, err := term.MakeRaw(descriptor)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(descriptor, before) }() // so that Ctrl-C is a signal while a query runs
	if width, height, err := term.GetSize(descriptor); err == nil && width > 0 {
		_ = p.terminal.SetSize(width, height) // it only draws the line again
	}
	p.terminal.SetPrompt("   -> ")
	if sql.IsBlank(p.typed) {
		p.terminal.SetPrompt("weir> ")
	}
	line, err := p.terminal.ReadLine()
	if errors.Is(err, term.ErrPasteIndicator) {
		err = nil
	}
	if strings.HasSuffix(line, cancelled) {
		p.typed, line = "", ""
	}
	return line, err
}

// cancelled ends a line at which Ctrl-C was pressed.
const cancelled = "^C"

// clearingKeys makes Ctrl-C drop the query that is being typed. The library would take it for the end of the input.
type clearingKeys struct {
	io.Reader
	unread string
}

func (k *clearingKeys) Read(p []byte) (int, error) {
	const ctrlC, toEnd = "\x03", "\x05"
	if k.unread == "" {
		n, err := k.Reader.Read(p)
		if n == 0 {
			return 0, err
		}
		k.unread = strings.ReplaceAll(string(p[:n]), ctrlC, toEnd+cancelled+"\r")
	}
	n := copy(p, k.unread)
	k.unread = k.unread[n:]
	return n, nil
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// complete adds at a tab what all the words that begin like the one at the cursor have in common, or else lists them.
func (p *Prompt) complete(line string, cursor int, key rune) (newLine string, newCursor int, ok bool) {
	if key != '\t' {
		return "", 0, false
	}
	before := strings.TrimRightFunc(
		line[:cursor],
		func(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) },
	)
	begun := line[len(before):cursor]
	words := p.wordsBeginning(begun)
	if begun == "" || len(words) == 0 {
		return line[:cursor] + " " + line[cursor:], cursor + 1, true
	}
	common := words[0]
	for _, word := range words {
		for !hasPrefix(word, common) {
			common = strings.ToValidUTF8(common[:len(common)-1], "")
		}
	}
	if len(words) == 1 && !plainName.MatchString(common) {
		before = strings.TrimSuffix(before, `"`)
		common = `"` + strings.ReplaceAll(common, `"`, `""`) + `"`
	} else if len(words) > 1 && (len(common) <= len(begun) || !plainName.MatchString(common)) {
		fmt.Fprintln(p.terminal, strings.Join(words, "  "))
		common = begun
	}
	return before + common + line[cursor:], len(before) + len(common), true
}

func (p *Prompt) wordsBeginning(begun string) (words []string) {
	for _, word := range slices.Concat(p.Names, builtInNames, keywords, expr.FunctionNames()) {
		if hasPrefix(word, begun) && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

func hasPrefix(word, prefix string) bool {
	return strings.HasPrefix(strings.ToLower(word), strings.ToLower(prefix))
}

const historyLength = 500

// history has whole queries, each on one line.
type history struct {
	path    string
	queries []string
}

func loadHistory(path string) *history {
	text, _ := os.ReadFile(path) // there may be none yet
	return &history{path: path, queries: strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' })}
}

// keep saves as well as it can: a prompt works without a history.
func (h *history) keep(query string) {
	query = sql.OnOneLine(query) + ";"
	if h.Len() > 0 && h.At(0) == query {
		return
	}
	h.queries = append(h.queries[max(0, len(h.queries)-historyLength+1):], query)
	if h.path != "" && os.MkdirAll(filepath.Dir(h.path), 0o700) == nil {
		_ = os.WriteFile(h.path, []byte(strings.Join(h.queries, "\n")+"\n"), 0o600)
	}
}

// Add implements term.History. It is given single lines, which keep replaces.
func (*history) Add(string) {}

// Len implements term.History.
func (h *history) Len() int { return len(h.queries) }

// At implements term.History.
func (h *history) At(back int) string { return h.queries[len(h.queries)-1-back] }
