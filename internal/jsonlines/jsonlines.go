// Package jsonlines reads files of JSON records as people save them: one to a line, indented,
// or in one array; with any line ending or byte-order mark; in UTF-8 or UTF-16.
package jsonlines

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLineBytes is well past the limit on a record, so that a large one is dead like in Kafka.
const maxLineBytes = 256 << 20

var arrayOfObjects = regexp.MustCompile(`^\[\s*(\{|\]$|$)`)

// Read calls each with every record, which is valid only during the call. A line that is
// not JSON is a record too: judging it is for the app.
func Read(r io.Reader, each func(record []byte) error) error {
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10)
	head, err := firstLine(in)
	if err != nil {
		return err
	}
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return errors.New("the file is compressed; unpack it, or pipe it through gunzip")
	case bytes.Contains(head, []byte("\x00\"\x00")) || bytes.HasPrefix(head, []byte("{\x00")) || bytes.HasPrefix(head, []byte("\x00{")):
		return errors.New("the file looks like UTF-16 with no byte-order mark; save it as UTF-8")
	case string(head) == "{":
		return readValues(json.NewDecoder(in), each)
	case arrayOfObjects.Match(head):
		return readArrays(json.NewDecoder(in), each)
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(splitLines)
	for lines.Scan() {
		// Files joined with cat keep each one's byte-order mark.
		if line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))); len(line) > 0 {
			if err := each(line); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// firstLine peeks at the start of the first line that is not blank. It waits for no more than that line.
func firstLine(in *bufio.Reader) ([]byte, error) {
	const enough = 16
	for n := 1; ; n++ {
		head, err := in.Peek(n)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		line := bytes.TrimSpace(head)
		if err != nil || len(line) > enough || len(line) > 0 && (head[n-1] == '\n' || head[n-1] == '\r') {
			return line, nil
		}
	}
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 {
		return i + 1, data[:i], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func readValues(decoder *json.Decoder, each func([]byte) error) error {
	for n := 1; decoder.More(); n++ {
		var record json.RawMessage
		if err := decoder.Decode(&record); err != nil {
			return fmt.Errorf("record %d is not valid JSON: %w; mend it, or write one record to a line", n, err)
		}
		if err := each(record); err != nil {
			return err
		}
	}
	return nil
}

func readArrays(decoder *json.Decoder, each func([]byte) error) error {
	for decoder.More() {
		if token, err := decoder.Token(); err != nil || token != json.Delim('[') {
			return errors.New("something else follows the array; remove it, or write one record to a line")
		}
		if err := readValues(decoder, each); err != nil {
			return err
		}
		if _, err := decoder.Token(); err != nil {
			return errors.New("the array is not closed; the file may have been cut short")
		}
	}
	return nil
}
