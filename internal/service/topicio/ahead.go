package topicio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// How much of a pipe is looked at before anything is written, and for how long after its first bytes.
const (
	mostAhead    = 32 << 20
	longestAhead = time.Second
)

// preview is input that is read twice: first to check it, and then to send it.
type preview struct {
	seen, all io.Reader
	isAll     bool // seen is all of it
}

func lookAhead(ctx context.Context, input io.Reader) (preview, error) {
	if file, isFile := input.(*os.File); isFile {
		info, err := file.Stat()
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			start, err := file.Seek(0, io.SeekCurrent)
			size := info.Size() - start
			return preview{io.NewSectionReader(file, start, size), io.NewSectionReader(file, start, size), true}, err
		}
	}
	rest := newPipe(ctx, input)
	var head []byte
	var timeout <-chan time.Time
	for isDue := false; !isDue && rest.err == nil && len(head) < mostAhead; {
		isDue = !rest.await(timeout)
		head = append(head, rest.data...)
		rest.data = nil
		if timeout == nil {
			timeout = time.After(longestAhead)
		}
	}
	if err := ctx.Err(); err != nil {
		return preview{}, err
	}
	if rest.err != nil && !errors.Is(rest.err, io.EOF) {
		return preview{}, BadInput{rest.err}
	}
	return preview{bytes.NewReader(head), io.MultiReader(bytes.NewReader(head), rest), rest.err != nil}, nil
}

// pipe reads input that may block, and gives up when its context ends.
type pipe struct {
	ctx    context.Context
	chunks chan chunk
	chunk  // what is left of the last
}

type chunk struct {
	data []byte
	err  error
}

func newPipe(ctx context.Context, input io.Reader) *pipe {
	p := &pipe{ctx: ctx, chunks: make(chan chunk)}
	go func() {
		room := make([]byte, 64<<10)
		for err := error(nil); err == nil; {
			var n int
			n, err = input.Read(room)
			select {
			case p.chunks <- chunk{bytes.Clone(room[:n]), err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return p
}

// await reports false if the timeout comes before the next chunk.
func (p *pipe) await(timeout <-chan time.Time) bool {
	select {
	case p.chunk = <-p.chunks:
	case <-p.ctx.Done():
		p.err = p.ctx.Err()
	case <-timeout:
		return false
	}
	return true
}

func (p *pipe) Read(dst []byte) (int, error) {
	for len(p.data) == 0 && p.err == nil {
		p.await(nil)
	}
	if len(p.data) == 0 {
		return 0, p.err
	}
	n := copy(dst, p.data)
	p.data = p.data[n:]
	return n, nil
}
