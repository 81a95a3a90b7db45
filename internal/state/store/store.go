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
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"weir/changelog"
	"weir/eos"
	"weir/internal/data/wire"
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

// The store's memory is three memtables: one that fills, one on its way to disk, and one for reuse.
const (
	// memTableBytes is also about the most changelog that a restart replays on top of the store.
	memTableBytes = 8 << 20
	// leastMemTableBytes is more than twice a batch that ends in a whole block, or Pebble would flush each by itself.
	leastMemTableBytes = 1 << 20
	// entryBytes is about what a memtable takes for an entry beyond its key and value.
	entryBytes = 64
	// Values from blobBytes up are written once, to files of their own. Compactions move only their keys.
	blobBytes  = 4 << 10
	retryPause = 200 * time.Millisecond
)

// Store implements eos.Store. If its disk fails it warns, and from then on holds nothing.
type Store struct {
	db     *pebble.DB // nil if it has failed from the start
	dir    string
	logger *slog.Logger
	// tableBytes is the size of a memtable, and of the cache.
	tableBytes int

	closing sync.RWMutex // a look-up may outlive the engine, and a closed Pebble panics
	closed  bool
	reading sync.Map // the open snapshots
	failing sync.Once
	failed  chan struct{}

	// Pebble spends seconds on each damaged block, looking for the flipped bit. So after the first,
	// only the tasks that have been wiped since the store was opened are read.
	damaged atomic.Bool
	wiped   sync.Map // of eos.Partition

	writing   sync.Mutex
	unflushed int
	flushed   <-chan struct{} // the last memtable, or nil
}

// Open opens the store in dir, and starts an empty one if what is there cannot be opened.
func Open(dir string, logger *slog.Logger) (*Store, error) { return OpenOneOf(1, dir, logger) }

// OpenOneOf is Open in a process with that many stores, which share the memory of two.
// However slowly a store is written, its memtables come to have their full size.
func OpenOneOf(stores int, dir string, logger *slog.Logger) (*Store, error) {
	share := min(max(2*memTableBytes/stores, leastMemTableBytes), memTableBytes)
	return openOn(vfs.Default, dir, share, logger)
}

func openOn(fs vfs.FS, dir string, tableBytes int, logger *slog.Logger) (*Store, error) {
	s, err := attempt(fs, dir, tableBytes, logger)
	if err == nil {
		return s, nil
	}
	logger.Warn("the local state is damaged; restoring from the changelog", "cause", err)
	err = os.RemoveAll(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the local state in %s: %w", dir, err)
	}
	s, err = attempt(fs, dir, tableBytes, logger)
	if err != nil {
		s.fail(err)
	}
	return s, nil
}

func attempt(fs vfs.FS, dir string, tableBytes int, logger *slog.Logger) (s *Store, err error) {
	s = &Store{dir: dir, logger: logger, tableBytes: tableBytes, failed: make(chan struct{})}
	s.db, err = pebble.Open(dir, s.options(fs))
	return s, err
}

func (s *Store) options(fs vfs.FS) *pebble.Options {
	noteDamage := func() { s.damaged.Store(true) }
	o := &pebble.Options{
		FS: blobFS{manifestFS{unsyncedFS{fs}, s.fail}, noteDamage}, DisableWAL: true,
		MemTableSize: uint64(s.tableBytes), CacheSize: int64(s.tableBytes),
		FormatMajorVersion: pebble.FormatValueSeparation, Logger: pebbleLogger{s.logger},
		// A writer that Pebble has stopped waits for ever on a full disk. So commit does the waiting.
		MemTableStopWritesThreshold: math.MaxInt16, L0StopWritesThreshold: math.MaxInt16,
		FlushDelayDeleteRange: 10 * time.Second, // so that a wipe frees the disk of an idle store
		EventListener: &pebble.EventListener{
			BackgroundError: func(cause error) {
				s.fail(cause)
				time.Sleep(retryPause) // Pebble would retry without one
			},
			// The default ends the process. Here the read fails, and the task is restored from the changelog.
			DataCorruption: func(pebble.DataCorruptionInfo) { noteDamage() },
		},
	}
	o.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		// Blocks die in about the order that they came, so a file seldom has to be written again to free its room.
		return pebble.ValueSeparationPolicy{
			Enabled: true, MinimumSize: blobBytes, MaxBlobReferenceDepth: math.MaxInt32,
			RewriteMinimumAge: time.Minute, TargetGarbageRatio: 0.5,
		}
	}
	// Most blocks are dead within seconds, so compressing them is wasted.
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	return o
}

// fail takes the store out of use.
func (s *Store) fail(cause error) {
	s.failing.Do(func() {
		s.logger.Warn(
			"cannot write the local state, so going on without it; the next start will restore from the changelog",
			"cause",
			cause,
		)
		close(s.failed)
	})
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
	if s.db == nil {
		return os.RemoveAll(s.dir)
	}
	for open := range s.reading.Range {
		open.(*snapshot).release()
	}
	flushed, err := s.db.AsyncFlush()
	if err == nil {
		select {
		case <-flushed:
		case <-s.failed:
		}
	}
	err = errors.Join(err, s.db.Close())
	if s.hasFailed() {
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
			for ; len(rest) > 0 && b.Len() < s.batchBytes(); rest = rest[1:] {
				block := rest[0]
				err = errors.Join(
					err,
					b.Set(blockKey(task, blockTag, block.ID), block.Record, nil),
					b.Set(blockKey(task, labelTag, block.ID), block.Label, nil),
				)
			}
			if len(rest) == 0 {
				err = errors.Join(err, moveHead(b, task, u))
			}
			if err != nil {
				return err
			}
			return s.commit(b)
		})
		if err != nil || len(rest) == 0 {
			return err
		}
	}
}

func (s *Store) batchBytes() int { return s.tableBytes / 16 }

// flushBytes leaves a memtable room for the batches that pass it.
func (s *Store) flushBytes() int { return s.tableBytes - 3*s.batchBytes() }

// commit writes a batch, and waits if that fills a memtable before the last one is on disk.
func (s *Store) commit(b *pebble.Batch) (err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.unflushed += b.Len() + entryBytes*int(b.Count())
	if err := b.Commit(pebble.NoSync); err != nil || s.unflushed < s.flushBytes() {
		return err
	}
	if s.flushed != nil {
		select {
		case <-s.flushed:
		case <-s.failed:
			return eos.ErrNoStore
		}
	}
	s.unflushed = 0
	s.flushed, err = s.db.AsyncFlush()
	return err
}

func moveHead(b *pebble.Batch, task eos.Partition, u changelog.Update) (err error) {
	for _, id := range u.Delete {
		err = errors.Join(err, b.Delete(blockKey(task, blockTag, id), nil), b.Delete(blockKey(task, labelTag, id), nil))
	}
	if u.Head.Record != nil {
		err = errors.Join(
			err,
			b.Set(key(task, headTag), append(binary.AppendVarint(nil, u.Head.Offset), u.Head.Record...), nil),
		)
	}
	return err
}

// Wipe implements eos.Store.
func (s *Store) Wipe(task eos.Partition) error {
	s.wiped.Store(task, nil)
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
			topic := r.Bytes()
			index := r.Take(4)
			tag := r.Byte()
			if r.Err() != nil || tag == endTag {
				return errors.Join(wire.ErrCorrupt, it.Close())
			}
			tasks = append(tasks, eos.Partition{Topic: string(topic), Index: int32(binary.BigEndian.Uint32(index))})
		}
		return it.Close()
	})
	return tasks, err
}
