// Package store keeps the local copy of committed state in Pebble.
//
// The changelog is the truth, and a restore checks this copy against it. So Pebble runs with
// no write-ahead log and no fsync: a crash loses whole recent updates, which are replayed.
package store

import (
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
//	'L', the block's sequence and index: the block's label
const (
	version  = 1
	blockTag = 'B'
	headTag  = 'H'
	labelTag = 'L'
	endTag   = 0xff
)

const (
	// memTableBytes is also the most changelog that a restart replays on top of the store.
	memTableBytes = 16 << 20
	batchBytes    = 512 << 10
	retryPause    = 200 * time.Millisecond
)

// Store implements eos.Store. If its disk fails it warns, and from then on holds nothing.
type Store struct {
	db     *pebble.DB
	dir    string
	logger *slog.Logger

	closing sync.RWMutex // a look-up may outlive the engine, and a closed Pebble panics
	closed  bool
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
	return s, s.dropOtherFormats()
}

// dropOtherFormats frees the room of what a later version stored, which no key of this one can reach.
func (s *Store) dropOtherFormats() error {
	later := []byte{version + 1}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: later})
	if err != nil {
		return err
	}
	if it.First() {
		s.logger.Warn("the local state has the format of a later Weir; restoring from the changelog", "format", it.Key()[0], "known", version)
		err = s.db.DeleteRange(later, []byte{0xff, 0xff}, pebble.NoSync)
	}
	_ = it.Close() // damage shows when a task is read
	return err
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
	s.closing.Lock()
	defer s.closing.Unlock()
	s.closed = true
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

func blockKey(task eos.Partition, tag byte, id changelog.BlockID) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(key(task, tag), id.Sequence), id.Index)
}

// use calls f unless the store is out of use.
func (s *Store) use(f func() error) error {
	s.closing.RLock()
	defer s.closing.RUnlock()
	if s.closed || s.hasFailed() {
		return eos.ErrNoStore
	}
	return f()
}

// Apply implements eos.Store. It writes in small batches, whose memory Pebble uses again.
func (s *Store) Apply(task eos.Partition, u changelog.Update) error {
	for rest := u.Put; ; {
		err := s.use(func() (err error) {
			b := s.db.NewBatch()
			defer b.Close()
			for ; len(rest) > 0 && b.Len() < batchBytes; rest = rest[1:] {
				block := rest[0]
				err = errors.Join(err, b.Set(blockKey(task, blockTag, block.ID), block.Record, nil), b.Set(blockKey(task, labelTag, block.ID), block.Label, nil))
			}
			if len(rest) == 0 {
				err = errors.Join(err, moveHead(b, task, u))
			}
			if err != nil {
				return err
			}
			return b.Commit(pebble.NoSync)
		})
		if err != nil || len(rest) == 0 {
			return err
		}
	}
}

func moveHead(b *pebble.Batch, task eos.Partition, u changelog.Update) (err error) {
	for _, id := range u.Delete {
		err = errors.Join(err, b.Delete(blockKey(task, blockTag, id), nil), b.Delete(blockKey(task, labelTag, id), nil))
	}
	if u.Head.Record != nil {
		err = errors.Join(err, b.Set(key(task, headTag), append(binary.AppendVarint(nil, u.Head.Offset), u.Head.Record...), nil))
	}
	return err
}

// Wipe implements eos.Store.
func (s *Store) Wipe(task eos.Partition) error {
	return s.use(func() error { return s.db.DeleteRange(key(task, 0), key(task, endTag), pebble.NoSync) })
}

// Tasks implements eos.Store.
func (s *Store) Tasks() (tasks []eos.Partition, _ error) {
	err := s.use(func() error {
		it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{version}, UpperBound: []byte{version + 1}})
		if err != nil {
			return err
		}
		for found := it.First(); found; found = it.SeekGE(key(tasks[len(tasks)-1], endTag)) {
			r := wire.NewReader(it.Key()[1:])
			topic, index, tag := r.Bytes(), r.Take(4), r.Byte()
			if r.Err() != nil || tag == endTag {
				return errors.Join(wire.ErrCorrupt, it.Close())
			}
			tasks = append(tasks, eos.Partition{Topic: string(topic), Index: int32(binary.BigEndian.Uint32(index))})
		}
		return it.Close()
	})
	return tasks, err
}
