package store

import (
	"bytes"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"weir/changelog"
	"weir/eos"
	"weir/internal/wire"
)

type snapshot struct {
	store *Store
	task  eos.Partition
	of    *pebble.Snapshot
}

// Snapshot implements eos.Store.
func (s *Store) Snapshot(task eos.Partition) (taken eos.Snapshot, _ error) {
	err := s.use(func() error {
		taken = snapshot{store: s, task: task, of: s.db.NewSnapshot()}
		return nil
	})
	return taken, err
}

func (s snapshot) Load() (offset int64, commit []byte, labels [][]byte, err error) {
	err = s.store.use(func() error {
		headKey := key(s.task, headTag)
		it, err := s.of.NewIter(&pebble.IterOptions{LowerBound: headKey, UpperBound: key(s.task, labelTag+1)})
		if err != nil {
			return err
		}
		for it.First(); it.Valid(); it.Next() {
			if value := bytes.Clone(it.Value()); bytes.Equal(it.Key(), headKey) {
				head := wire.NewReader(value)
				offset, commit, err = head.Int(), head.Rest(), head.Err()
			} else {
				labels = append(labels, value)
			}
		}
		return errors.Join(err, it.Close())
	})
	return offset, commit, labels, err
}

func (s snapshot) Block(id changelog.BlockID) (record []byte, err error) {
	err = s.store.use(func() error {
		value, held, err := s.of.Get(blockKey(s.task, blockTag, id))
		if err != nil {
			return err
		}
		record = bytes.Clone(value)
		return held.Close()
	})
	return record, err
}

func (s snapshot) Close() {
	s.store.closing.RLock()
	defer s.store.closing.RUnlock()
	if !s.store.closed {
		_ = s.of.Close() // has no error to give
	}
}
