package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"weir/internal/row"
)

// Aborted is the start of a transaction that was aborted.
type Aborted struct{ Producer, First int64 }

// Reader gives the committed records among the batches that one fetch brought of one partition.
type Reader struct {
	Data    []byte
	Aborted []Aborted
	// Next is the offset to read from. It passes markers, aborted records, and those that compaction has removed.
	Next int64
	// Expand decompresses. The records point into what it returns, or into Data.
	Expand func(packed []byte, codec int) ([]byte, error)

	aborting []int64 // producers
}

// ErrOldFormat reports messages from before Kafka 0.11, which a Reader stops at.
var ErrOldFormat = errors.New("the messages have a format from before Kafka 0.11")

var errMalformed = errors.New("it is malformed")

// Peek returns about how many records the next batch holds. It reports false if there is no whole batch: the broker may cut the last one.
func (r *Reader) Peek() (records int, ok bool) {
	if len(r.Data) <= magicAt || r.size() > len(r.Data) {
		return 0, false
	}
	if r.size() < headerBytes || r.Data[magicAt] != magic {
		return 0, true
	}
	const mostPerByte = 16 // a damaged count must not decide an allocation
	return min(int(binary.BigEndian.Uint32(r.Data[countAt:])), mostPerByte*r.size()), true
}

func (r *Reader) size() int { return leaderAt + int(binary.BigEndian.Uint32(r.Data[lengthAt:])) }

// Read appends the records of the batch that Peek found. After an error it has appended none, and Next is as it was.
func (r *Reader) Read(dst []row.Record) ([]row.Record, error) {
	if r.Data[magicAt] < magic {
		return dst, ErrOldFormat
	}
	data := r.Data[:r.size()]
	records, err := r.read(dst, data)
	if err != nil {
		return dst, fmt.Errorf("the batch at offset %d cannot be read: %w", int64(binary.BigEndian.Uint64(data)), err)
	}
	r.Data = r.Data[len(data):]
	return records, nil
}

func (r *Reader) read(dst []row.Record, data []byte) (_ []row.Record, err error) {
	get := binary.BigEndian
	if len(data) < headerBytes || data[magicAt] != magic {
		return nil, errMalformed
	}
	if get.Uint32(data[crcAt:]) != crc32.Checksum(data[attributesAt:], castagnoli) {
		return nil, errors.New("it does not match its checksum")
	}
	first, attributes, producer := int64(get.Uint64(data)), get.Uint16(data[attributesAt:]), int64(get.Uint64(data[producerAt:]))
	end := first + int64(int32(get.Uint32(data[lastDeltaAt:]))) + 1
	aborted := attributes&transactional != 0 && r.isAborting(producer, first)
	if isMarker := attributes&control != 0; isMarker && !aborted || !isMarker && (aborted || end <= r.Next) {
		r.Next = max(r.Next, end)
		return dst, nil
	}

	body := data[headerBytes:]
	if codec := int(attributes & codecBits); codec != 0 {
		if body, err = r.Expand(body, codec); err != nil {
			return nil, err
		}
	}
	kept := len(dst)
	if dst, err = appendRecords(dst, body, int(int32(get.Uint32(data[countAt:]))), first, int64(get.Uint64(data[firstTimeAt:]))); err != nil {
		return nil, err
	}
	switch added := dst[kept:]; {
	case attributes&control != 0:
		if len(added) > 0 && len(added[0].Key) >= 4 && get.Uint16(added[0].Key[2:]) == abortMarker {
			r.aborting = slices.DeleteFunc(r.aborting, func(other int64) bool { return other == producer })
		}
		dst = dst[:kept]
	case attributes&brokersTime != 0:
		for i := range added {
			added[i].Timestamp = int64(get.Uint64(data[maxTimeAt:]))
		}
	}
	early := kept
	for early < len(dst) && dst[early].Offset < r.Next {
		early++
	}
	r.Next = max(r.Next, end)
	return slices.Delete(dst, kept, early), nil
}

const abortMarker = 0

// isAborting reports whether a producer's batch at an offset is in an aborted transaction, or ends one.
func (r *Reader) isAborting(producer, offset int64) bool {
	if len(r.Aborted) > 0 && !slices.Contains(r.aborting, producer) {
		if i := slices.IndexFunc(r.Aborted, func(a Aborted) bool { return a.Producer == producer && a.First <= offset }); i >= 0 {
			r.aborting, r.Aborted = append(r.aborting, producer), slices.Delete(r.Aborted, i, i+1)
		}
	}
	return slices.Contains(r.aborting, producer)
}

func appendRecords(dst []row.Record, body []byte, count int, firstOffset, firstTime int64) ([]row.Record, error) {
	if count < 0 || count > len(body) {
		return nil, errMalformed
	}
	for f := (fields{data: body}); count > 0; count-- {
		size := f.number()
		end := f.at + int(size)
		f.at++ // no attribute is in use
		record := row.Record{Timestamp: firstTime + f.number(), Offset: firstOffset + f.number(), Key: f.bytes(), Value: f.bytes()}
		for headers := f.number(); headers > 0 && f.at < len(body); headers-- {
			record.Headers = append(record.Headers, row.Header{Name: row.View(f.bytes()), Value: f.bytes()})
		}
		if f.at != end || end > len(body) {
			return nil, errMalformed
		}
		dst = append(dst, record)
	}
	return dst, nil
}

// fields reads the parts of records. After a fault, at is past the end.
type fields struct {
	data []byte
	at   int
}

func (f *fields) number() int64 {
	var n uint64
	switch at := f.at; {
	case at < len(f.data) && f.data[at] < 0x80:
		n, f.at = uint64(f.data[at]), at+1
	case at+1 < len(f.data) && f.data[at+1] < 0x80:
		n, f.at = uint64(f.data[at]&0x7f)|uint64(f.data[at+1])<<7, at+2
	default:
		var size int
		if n, size = binary.Uvarint(f.data[min(at, len(f.data)):]); size <= 0 {
			size = len(f.data) + 1
		}
		f.at += size
	}
	return int64(n>>1) ^ -int64(n&1)
}

func (f *fields) bytes() []byte {
	size := f.number()
	if size < 0 {
		return nil
	}
	if size > int64(len(f.data)-f.at) {
		f.at = len(f.data) + 1
		return nil
	}
	start := f.at
	f.at += int(size)
	return f.data[start:f.at:f.at]
}
