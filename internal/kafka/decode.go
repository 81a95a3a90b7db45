package kafka

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
	"weir/internal/batch"
	"weir/internal/row"
)

var (
	rowRecords   slicePool[row.Record]
	decompressor = kgo.DefaultDecompressor(&sharedPool)
	sharedPool   bytePool
)

// decode returns the committed records of one partition's answer. If it gives some with an error, the next fetch meets that again.
func decode(p eos.Partition, from int64, answer *kmsg.FetchResponseTopicPartition) (_ eos.Batch, err error) {
	var expanded [][]byte
	r := batch.Reader{Data: answer.RecordBatches, Next: from, Expand: func(packed []byte, codec int) ([]byte, error) {
		data, err := decompressor.Decompress(packed, kgo.CompressionCodecType(codec))
		if err == nil { // or else the buffer is back in the pool already
			expanded = append(expanded, data)
		}
		return data, err
	}}
	for _, a := range answer.AbortedTransactions {
		r.Aborted = append(r.Aborted, batch.Aborted{Producer: a.ProducerID, First: a.FirstOffset})
	}
	var records []row.Record
	for count, more := r.Peek(); more && err == nil; count, more = r.Peek() {
		records, err = r.Read(rowRecords.grow(records, count))
	}
	if errors.Is(err, batch.ErrOldFormat) && r.Next == from {
		records, r.Next, err = decodeOld(records, from, answer)
	}
	return eos.Batch{Partition: p, Records: records, Next: r.Next, Release: func() {
		rowRecords.put(records)
		for _, data := range expanded {
			sharedPool.PutDecompressBytes(data)
		}
	}}, err
}

func decodeOld(dst []row.Record, from int64, answer *kmsg.FetchResponseTopicPartition) ([]row.Record, int64, error) {
	options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted()}
	fetched, next := kgo.ProcessFetchPartition(options, answer, kgo.DefaultDecompressor(), nil)
	for _, r := range fetched.Records {
		record := row.Record{Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			record.Headers = append(record.Headers, row.Header{Name: h.Key, Value: h.Value})
		}
		dst = append(dst, record)
	}
	return dst, next, fetched.Err
}

// bytePool lets a decompressor reuse the memory of released batches.
type bytePool struct{ bytes slicePool[byte] }

func (p *bytePool) PutDecompressBytes(b []byte) { p.bytes.put(b) }

func (p *bytePool) GetDecompressBytes(compressed []byte, codec kgo.CompressionCodecType) []byte {
	const usualRatio, mostRatio = 4, 32
	size := usualRatio * len(compressed)
	if codec == kgo.CodecSnappy {
		size = min(batch.ExpandedSnappyBytes(compressed), mostRatio*len(compressed))
	}
	return p.bytes.get(size)
}
