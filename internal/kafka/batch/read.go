package batch

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"weir/internal/data/row"
)

// Aborted is the start of a transaction that was aborted.
type Aborted struct{ Producer, First int64 }

// Reader gives the committed records that fetches bring of one partition, in pieces of a bounded size.
// It expands a batch only when its records are asked for.
type Reader struct {
	// Next is the offset to read from. It passes markers, aborted records, and those that compaction has removed.
	Next int64
	// MostBytes bounds a record's value, and its key and headers. A record past that is given as row.Oversize.
	MostBytes int
	// ListsMarkers fills Piece.Markers.
	ListsMarkers bool

	fetched  *buffer
	data     []byte // its batches that have not been opened
	aborted  []Aborted
	aborting []int64 // producers
	current  openBatch
	ratio    int // by which the last batch expanded
	err      error
}

// openBatch is the batch that is being read.
type openBatch struct {
	body
	open          bool
	header        []byte
	left          int // records
	passed, given int // bytes of records before and after Next
	old           oldBatch
}

var errMalformed = errors.New("it is malformed")

// wholeBatches returns data without its last batch, if the broker has cut that.
func wholeBatches(data []byte) []byte {
	end := 0
	for len(data)-end > magicAt && batchSize(data[end:]) <= len(data)-end {
		end += batchSize(data[end:])
	}
	return data[:end]
}

func batchSize(batch []byte) int { return leaderAt + int(binary.BigEndian.Uint32(batch[lengthAt:])) }

// Load replaces what is unread with a fetch from Next. It keeps a copy, as one record
// that points into a broker's answer would keep the batches of all its partitions in memory.
func (r *Reader) Load(data []byte, aborted []Aborted) {
	r.Drop()
	data = wholeBatches(data)
	if len(data) == 0 {
		return
	}
	r.fetched = newBuffer(len(data))
	r.fetched.data = append(r.fetched.data, data...)
	r.data = r.fetched.data
	r.aborted = aborted
}

// Drop forgets what is unread, which must then be fetched again.
func (r *Reader) Drop() {
	r.current.close()
	r.fetched.release()
	*r = Reader{Next: r.Next, MostBytes: r.MostBytes, ListsMarkers: r.ListsMarkers, ratio: r.ratio}
}

// More reports whether Read has anything to do.
func (r *Reader) More() bool { return r.current.open || len(r.data) > 0 || r.err != nil }

// InBatch reports whether a Drop would waste the expanding of a batch's first part.
func (r *Reader) InBatch() bool { return r.current.open }

// CatchingUp reports whether the reader has expanded a batch's first part again, and not yet given half as much that is
// new. If nothing is dropped meanwhile, then however often a batch is dropped, reading it takes time in proportion to
// its size.
func (r *Reader) CatchingUp() bool { return r.current.given < r.current.passed/2 }

// Bytes is the memory that the reader keeps in use.
func (r *Reader) Bytes() int { return r.fetched.bytes() + r.current.bytes() }

// Read stops once it has used about limit bytes, and may give no records.
// It gives an error only after all that comes before the fault.
func (r *Reader) Read(limit int) (*Piece, error) {
	p := &Piece{}
	from := r.Next
	for passed := 0; r.err == nil && r.More() && p.Bytes()+passed < limit; {
		var err error
		if r.current.open {
			r.reserve(p, limit)
			passed -= r.current.passed
			err = r.readRecords(p)
			passed += r.current.passed
		} else {
			err = r.openNext(p)
		}
		if err != nil {
			r.err = fmt.Errorf("the batch at offset %d cannot be read: %w", r.current.int64At(0), err)
		} else if r.current.open && r.current.left == 0 {
			r.finish()
		}
	}
	if r.err != nil && r.Next == from {
		return p, r.err
	}
	if !r.More() {
		r.Drop()
	}
	return p, nil
}

// reserve gives an empty piece room for the records that it is likely to get, which spares copying them as it grows.
func (r *Reader) reserve(p *Piece, limit int) {
	b := &r.current
	if p.Records != nil || b.isOld() || b.stream != nil {
		return
	}
	count := min(b.left, len(b.rest)/leastRecordBytes)
	batches := min(1+len(r.data)/len(b.header), limit/(len(b.rest)+count*recordOverhead+1))
	if batches > 1 {
		p.Records = spareRecords.Get(batches * count)
	}
}

func (b *openBatch) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(b.header[at:])) }
func (b *openBatch) int32At(at int) int   { return int(int32(binary.BigEndian.Uint32(b.header[at:]))) }
func (b *openBatch) attributes() uint16   { return binary.BigEndian.Uint16(b.header[attributesAt:]) }
func (b *openBatch) isOld() bool          { return b.header[magicAt] < magic }

// end is the offset after the batch.
func (b *openBatch) end() int64 {
	if b.isOld() {
		return b.int64At(0) + 1
	}
	return b.int64At(0) + int64(b.int32At(lastDeltaAt)) + 1
}

// openNext opens the next batch, or passes it if it has nothing to give.
func (r *Reader) openNext(p *Piece) (err error) {
	b := &r.current
	size := batchSize(r.data)
	*b = openBatch{header: r.data[:size]}
	if size <= magicAt {
		b.header = r.data
		return errMalformed
	}
	r.data = r.data[size:]
	if b.isOld() {
		return r.openOld()
	}
	if size < headerBytes || b.header[magicAt] != magic || b.int32At(countAt) < 0 {
		return errMalformed
	}
	if uint32(b.int32At(crcAt)) != crc32.Checksum(b.header[attributesAt:], castagnoli) {
		return errChecksum
	}
	first := b.int64At(0)
	b.left = b.int32At(countAt)
	isMarker := b.attributes()&control != 0
	if r.ListsMarkers && isMarker && b.left > 0 && first >= r.Next {
		p.Markers = append(p.Markers, first)
	}
	aborted := b.attributes()&transactional != 0 && r.isAborting(b.int64At(producerAt), first)
	if b.left == 0 || isMarker && !aborted || !isMarker && (aborted || b.end() <= r.Next) {
		r.finish()
		return nil
	}
	packed := b.header[headerBytes:]
	b.body, err = openBody(packed, int(b.attributes()&codecBits), cmp.Or(r.ratio, usualRatio)*len(packed))
	if err != nil {
		return err
	}
	if isMarker {
		return r.readMarker()
	}
	b.open = true
	return nil
}

var errChecksum = errors.New("it does not match its checksum")

func (r *Reader) finish() {
	b := &r.current
	r.Next = max(r.Next, b.end())
	if b.in != nil {
		r.ratio = (b.passed+b.given)/len(b.header) + 1
	}
	b.close()
	*b = openBatch{}
}

const abortMarker = 0

// readMarker reads the end of a transaction that was aborted.
func (r *Reader) readMarker() error {
	b := &r.current
	marker, err := b.copyRecord(r.MostBytes)
	if err != nil {
		return err
	}
	if len(marker.Key) >= 4 && binary.BigEndian.Uint16(marker.Key[2:]) == abortMarker {
		r.aborting = slices.DeleteFunc(r.aborting, func(other int64) bool { return other == b.int64At(producerAt) })
	}
	r.finish()
	return nil
}

// isAborting reports whether a producer's batch at an offset is in an aborted transaction, or ends one.
func (r *Reader) isAborting(producer, offset int64) bool {
	if len(r.aborted) > 0 && !slices.Contains(r.aborting, producer) {
		i := slices.IndexFunc(r.aborted, func(a Aborted) bool { return a.Producer == producer && a.First <= offset })
		if i >= 0 {
			r.aborting = append(r.aborting, producer)
			r.aborted = slices.Delete(r.aborted, i, i+1)
		}
	}
	return slices.Contains(r.aborting, producer)
}

// readRecords adds some of the open batch's records to p. After an error it has added none.
func (r *Reader) readRecords(p *Piece) error {
	b := &r.current
	if b.isOld() {
		return r.readOld(p)
	}
	size, err := b.needRecord(r.MostBytes)
	if err != nil {
		return err
	}
	if size > r.MostBytes {
		record, err := b.copyRecord(r.MostBytes)
		if err == nil {
			b.left--
			r.addCopy(p, record, size)
		}
		return err
	}

	before := len(p.Records)
	err = b.split(p, r.Next, r.MostBytes)
	if err != nil {
		p.shorten(before)
		return err
	}
	if len(p.Records) == before {
		return nil
	}
	r.Next = p.Records[len(p.Records)-1].Offset + 1
	p.use(cmp.Or(b.in, r.fetched))
	return nil
}

// addCopy adds a record that has memory of its own, unless it comes before Next.
func (r *Reader) addCopy(p *Piece, record row.Record, size int) {
	if record.Offset < r.Next {
		r.current.passed += size
		return
	}
	r.current.given += size
	r.Next = record.Offset + 1
	p.Records = append(spareRecords.Grow(p.Records, 1), record)
	p.ownBytes += len(record.Key) + len(record.Value) + cap(record.Headers)*headerOverhead
	for _, h := range record.Headers {
		p.ownBytes += len(h.Name) + len(h.Value)
	}
}
