package kafka

import (
	"bytes"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/eos"
)

// zstd gives its buffer back with an error. Pooled twice, it would hold two live batches at once.
func TestADamagedBatchPoolsItsBufferOnce(t *testing.T) {
	damaged := kmsg.RecordBatch{Magic: 2, Attributes: int16(kgo.CodecZstd), NumRecords: 1, ProducerID: -1, Records: bytes.Repeat([]byte{0xff}, 100)}
	data := damaged.AppendTo(nil)
	const lengthFrom, checkedFrom = 12, 21
	damaged.Length, damaged.CRC = int32(len(data)-lengthFrom), int32(crc32.Checksum(data[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
	for range 20 { // a pool may drop what it is given
		b, err := decode(eos.Partition{}, 0, &kmsg.FetchResponseTopicPartition{RecordBatches: damaged.AppendTo(nil)})
		if b.Release(); err == nil {
			t.Fatal("the batch was read")
		}
		one, other := sharedPool.GetDecompressBytes(damaged.Records, kgo.CodecZstd), sharedPool.GetDecompressBytes(damaged.Records, kgo.CodecZstd)
		if &one[:1][0] == &other[:1][0] {
			t.Fatal("the pool gave one buffer out twice")
		}
	}
}
