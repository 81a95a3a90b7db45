// Package store keeps the local copy of committed state in Pebble.
//
// The changelog is the truth, and a restore checks this copy against it. So Pebble runs with
// no write-ahead log and no fsync: a crash loses whole recent updates, which are replayed.
package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"weir/changelog"
	"weir/eos"
	"weir/internal/wire"
)

// A key is the format's version, the changelog's topic and partition, and then
//
//	'B', the block's sequence and index: the block's changelog record
//	'H':                                 the commit record's offset, and the record
const (
	version  = 1
	blockTag = 'B'
	headTag  = 'H'
)

const (
	// memTableBytes is also the most changelog that a restart replays on top of the store.
	memTableBytes = 16 << 20
	batchBytes    = 4 << 20
	retryPause    = 200 * time.Millisecond
)

// Store implements eos.Store. If its disk fails it warns, and from then on holds nothing.
type Store struct {
	db     *pebble.DB
	dir    string
	logger *slog.Logger

	failing sync.Once
	failed  chan struct{}
}

// Open opens the store in dir, and starts an empty one if what is there cannot be opened.
func Open(dir string, logger *slog.Logger) (_ *Store, err error) {
	s := &Store{dir: dir, logger: logger, failed: make(chan struct{})}
	if s.db, err = pebble.Open(dir, s.options()); err != nil {
		logger.Warn("the local state is damaged; restoring from the changelog", "cause", err)
		if err = os.RemoveAll(dir); err == nil {
			s.db, err = pebble.Open(dir, s.options())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the local state in %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) options() *pebble.Options {
	o := &pebble.Options{
		FS: unsyncedFS{vfs.Default}, DisableWAL: true, MemTableSize: memTableBytes,
		FormatMajorVersion: pebble.FormatValueSeparation, Logger: pebbleLogger{s.logger},
		EventListener: &pebble.EventListener{
			BackgroundError: s.fail,
			// The default ends the process. Here the read fails, and the task is restored from the changelog.
			DataCorruption: func(pebble.DataCorruptionInfo) {},
		},
	}
	// Most blocks are dead within seconds, so compressing them is wasted.
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	return o
}

// fail takes the store out of use. Pebble would retry without pause, and then block every write.
func (s *Store) fail(cause error) {
	s.failing.Do(func() {
		s.logger.Warn("cannot write the local state, so going on without it; the next start will restore from the changelog", "cause", cause)
		close(s.failed)
	})
	time.Sleep(retryPause)
}

func (s *Store) hasFailed() bool {
	select {
	case <-s.failed:
		return true
	default:
		return false
	}
}

// Close writes what is in memory, so that the next start replays nothing.
func (s *Store) Close() error {
	flushed, err := s.db.AsyncFlush()
	if err == nil {
		select {
		case <-flushed:
		case <-s.failed:
		}
	}
	if err = errors.Join(err, s.db.Close()); s.hasFailed() {
		return os.RemoveAll(s.dir)
	}
	return err
}

func key(task eos.Partition, tag byte) []byte {
	return append(binary.BigEndian.AppendUint32(wire.AppendBytes([]byte{version}, task.Topic), uint32(task.Index)), tag)
}

func blockKey(task eos.Partition, id changelog.BlockID) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(key(task, blockTag), id.Sequence), id.Index)
}

// Load implements eos.Store.
func (s *Store) Load(task eos.Partition) (offset int64, commit []byte, blocks [][]byte, err error) {
	if s.hasFailed() {
		return 0, nil, nil, nil
	}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: key(task, blockTag), UpperBound: key(task, headTag+1)})
	if err != nil {
		return 0, nil, nil, err
	}
	headKey := key(task, headTag)
	for it.First(); it.Valid(); it.Next() {
		if value := bytes.Clone(it.Value()); bytes.Equal(it.Key(), headKey) {
			head := wire.NewReader(value)
			offset, commit = head.Int(), head.Rest()
		} else {
			blocks = append(blocks, value)
		}
	}
	return offset, commit, blocks, it.Close()
}

// Apply implements eos.Store.
func (s *Store) Apply(task eos.Partition, u changelog.Update) error {
	if s.hasFailed() {
		return nil
	}
	b := s.db.NewBatch()
	defer b.Close()
	var err error
	for _, id := range u.Delete {
		err = errors.Join(err, b.Delete(blockKey(task, id), nil))
	}
	for _, block := range u.Put {
		err = errors.Join(err, b.Set(blockKey(task, block.ID), block.Record, nil))
	}
	if u.Head.Record != nil {
		err = errors.Join(err, b.Set(key(task, headTag), append(binary.AppendVarint(nil, u.Head.Offset), u.Head.Record...), nil))
	}
	if err != nil {
		return err
	}
	return b.Commit(pebble.NoSync)
}

// Replace implements eos.Store. The head goes last: its absence marks a restore in progress.
func (s *Store) Replace(task eos.Partition, u changelog.Update) error {
	if s.hasFailed() {
		return nil
	}
	err := s.db.DeleteRange(key(task, blockTag), key(task, headTag+1), pebble.NoSync)
	for rest := u.Put; err == nil && len(rest) > 0; {
		n := 0
		for size := 0; n < len(rest) && size < batchBytes; n++ {
			size += len(rest[n].Record)
		}
		err, rest = s.Apply(task, changelog.Update{Put: rest[:n]}), rest[n:]
	}
	if err != nil {
		return err
	}
	return s.Apply(task, changelog.Update{Head: u.Head})
}
