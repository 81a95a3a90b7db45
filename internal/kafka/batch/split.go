package batch

import (
	"encoding/binary"

	"weir/internal/data/row"
)

const (
	// A split stops at either, as the smallest records and headers take many times their bytes.
	splitRecords = 16 << 10
	splitHeaders = 32 << 10

	leastRecordBytes = 7
)

// needRecord returns the size of the next record, and makes rest hold all of it unless it is larger than most.
func (b *body) needRecord(most int) (size int, err error) {
	err = b.need(binary.MaxVarintLen64)
	if err != nil {
		return 0, err
	}
	f := fields{data: b.rest}
	size = int(f.number())
	if size < 0 || f.at > len(b.rest) {
		return 0, errMalformed
	}
	if size > most {
		return size, nil
	}
	err = b.need(f.at + size)
	if err == nil && len(b.rest) < f.at+size {
		err = errCutShort
	}
	return size, err
}

// split adds to p the records that lie whole in rest, from an offset on. They point into rest.
// It stops at one that is larger than most.
func (b *openBatch) split(p *Piece, from int64, most int) error {
	firstOffset := b.int64At(0)
	firstTime := b.int64At(firstTimeAt)
	count := min(b.left, splitRecords, len(b.rest)/leastRecordBytes+1)
	p.Records = spareRecords.Grow(p.Records, count)
	before := len(p.Records)
	f := fields{data: b.rest}
	passed, headers := 0, 0
	for ; count > 0 && headers < splitHeaders; count-- {
		start := f.at
		size := int(f.number())
		end := f.at + size
		if size < 0 || size > most || end > len(f.data) {
			if size <= most && b.stream == nil {
				return errMalformed
			}
			f.at = start
			break
		}
		f.at++ // no attribute is in use
		// It is made in its place, as copying what has just been written stalls the processor.
		record := &p.Records[:len(p.Records)+1][len(p.Records)]
		record.Timestamp = firstTime + f.number()
		record.Offset = firstOffset + f.number()
		record.Key = f.bytes()
		record.Value = f.bytes()
		record.Headers = nil
		record.Oversize = nil
		b.left--
		if record.Offset < from && f.at < end {
			passed += end - start
			f.at = end
			continue
		}
		n := int(f.number())
		switch {
		case n > size:
			return errMalformed
		case n > row.MaxHeaders:
			refuse(record, row.Oversize{ValueBytes: len(record.Value), Headers: n}, most)
			p.ownBytes += len(record.Value)
			f.at = end
			headers += n
		case n > 0:
			record.Headers = f.headers(n)
			p.ownBytes += n * headerOverhead
			headers += n
		}
		if f.at != end {
			return errMalformed
		}
		p.Records = p.Records[:len(p.Records)+1]
	}
	if b.attributes()&brokersTime != 0 {
		for i := before; i < len(p.Records); i++ {
			p.Records[i].Timestamp = b.int64At(maxTimeAt)
		}
	}
	b.rest = b.rest[f.at:]
	b.passed += passed
	b.given += f.at - passed
	return nil
}

// fields reads the parts of records. After a fault, at is past the end.
type fields struct {
	data []byte
	at   int
}

func (f *fields) headers(n int) []row.Header {
	headers := make([]row.Header, n)
	for i := range headers {
		headers[i] = row.Header{Name: row.View(f.bytes()), Value: f.bytes()}
	}
	return headers
}

func (f *fields) number() int64 {
	var n uint64
	switch at := f.at; {
	case at < len(f.data) && f.data[at] < 0x80:
		n, f.at = uint64(f.data[at]), at+1
	case at+1 < len(f.data) && f.data[at+1] < 0x80:
		n, f.at = uint64(f.data[at]&0x7f)|uint64(f.data[at+1])<<7, at+2
	case at+2 < len(f.data) && f.data[at+2] < 0x80:
		n = uint64(f.data[at]&0x7f) | uint64(f.data[at+1]&0x7f)<<7 | uint64(f.data[at+2])<<14
		f.at += 3
	default:
		var size int
		n, size = binary.Uvarint(f.data[min(at, len(f.data)):])
		if size <= 0 {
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
