package aggregate

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"weir/internal/data/jsonscan"
	"weir/internal/data/row"
	"weir/internal/data/wire"
)

// The percentiles, collect_set, histogram and top_values all read a bag that counts each distinct value.

const (
	// maxCountedValues bounds the piece of work that reads them all for one pane.
	maxCountedValues = 1_000_000
	// maxListedBytes is more than the names of the values in any result that fits.
	maxListedBytes = 3 * maxResultBytes
	// itemEffort stands for the work on an item, beside its bytes.
	itemEffort = 16
)

type counted struct {
	value row.Value // in its canonical spelling
	count uint64
}

// byValue is row.Order, which would spell JSON again for each comparison.
func byValue(a, b counted) int {
	if a.value.Kind() == row.KindJSON && b.value.Kind() == row.KindJSON {
		return strings.Compare(a.value.String(), b.value.String())
	}
	return row.Order(a.value, b.value)
}

func byCount(a, b counted) int {
	if a.count != b.count {
		return cmp.Compare(b.count, a.count)
	}
	return byValue(a, b)
}

func (t *Table) countedResult(a *aggregate, i int) (row.Value, error) {
	values, err := t.countedValues(a, i)
	switch {
	case err != nil || len(values) == 0:
		return row.Null, err
	case a.function == percentile:
		return interpolate(values, a.constant)
	case a.function == topValues:
		return topValuesOf(a, values)
	}
	slices.SortFunc(values, byValue)
	if a.function == histogram {
		return histogramOf(a, values)
	}
	return setOf(a, values)
}

func (t *Table) countedValues(a *aggregate, i int) ([]counted, error) {
	size := t.Words(i)[t.set.aggregates[a.bag].size]
	showsAll := a.function == collectSet || a.function == histogram
	switch {
	case size > maxCountedValues && showsAll:
		return nil, a.tooLarge()
	case size > maxCountedValues && a.function == percentile:
		return nil, row.Refusef(row.TooLarge, "a %s has more than 1,000,000 distinct values; "+
			"round them, or use approx_percentile", a.name)
	case size > maxCountedValues:
		return nil, row.Refusef(row.TooLarge, "a top_values has more than 1,000,000 distinct values; "+
			"group by the value, and use top")
	}
	values, listed := make([]counted, 0, size), 0
	for name, weight := range t.itemsIn(i, a.bag) {
		t.set.effort += itemEffort + len(name)
		if t.isOwed(weight) {
			continue
		}
		listed += len(name)
		if showsAll && listed > maxListedBytes {
			return nil, a.tooLarge()
		}
		r := wire.NewReader(name[1:])
		v := row.ReadStored(&r)
		if a.function == percentile && v.Kind() != row.KindNumber {
			return nil, row.Fault{Err: wire.ErrCorrupt}
		}
		values = append(values, counted{value: v, count: weight})
	}
	return values, nil
}

func interpolate(values []counted, fraction row.Value) (row.Value, error) {
	var n int64
	for _, v := range values {
		n += int64(v.count)
	}
	var f formula
	place := f.times(fraction, row.Int(n-1))
	whole := row.Round(place, 0, row.Floor)
	rank, _ := whole.Int64()
	result := valueAt(values, uint64(rank))
	if beyond := minus(place, whole); beyond.Sign() > 0 {
		step := minus(valueAt(values, uint64(rank)+1), result)
		result = row.Add(result, f.times(beyond, step))
	}
	return result.Canonical(), f.err
}

// valueAt finds the value with that many rows before it by quickselect, which spares a sort of them all.
// The pivot is random so that no input is slow. The result does not depend on it.
func valueAt(values []counted, rank uint64) row.Value {
	for {
		end, at := len(values)-1, rand.IntN(len(values))
		pivot := values[at]
		values[at], values[end] = values[end], pivot
		lower, rowsBelow := 0, uint64(0)
		for i, v := range values[:end] {
			if byValue(v, pivot) < 0 {
				values[i], values[lower] = values[lower], v
				lower++
				rowsBelow += v.count
			}
		}
		switch {
		case rank < rowsBelow:
			values = values[:lower]
		case rank-rowsBelow < pivot.count || lower == end:
			return pivot.value
		default:
			rank -= rowsBelow + pivot.count
			values = values[lower:end]
		}
	}
}

func setOf(a *aggregate, sorted []counted) (row.Value, error) {
	array := []byte{'['}
	for _, v := range sorted {
		array = append(v.value.AppendJSON(array), ',')
		if len(array) > maxResultBytes {
			return row.Null, a.tooLarge()
		}
	}
	return closed(array, ']'), nil
}

func histogramOf(a *aggregate, sorted []counted) (row.Value, error) {
	if sorted[0].value.Kind() != sorted[len(sorted)-1].value.Kind() {
		sorted = mergeEqualTexts(sorted)
	}
	object := []byte{'{'}
	for _, v := range sorted {
		object = append(jsonscan.AppendQuoted(object, v.value.String()), ':')
		object = append(strconv.AppendUint(object, v.count, 10), ',')
		if len(object) > maxResultBytes {
			return row.Null, a.tooLarge()
		}
	}
	return closed(object, '}'), nil
}

// mergeEqualTexts keeps an object from having a name twice, as it would for 1 and "1".
func mergeEqualTexts(values []counted) []counted {
	places := map[string]int{}
	merged := values[:0]
	for _, v := range values {
		text := v.value.String()
		if at, known := places[text]; known {
			merged[at].count += v.count
			continue
		}
		places[text] = len(merged)
		merged = append(merged, v)
	}
	return merged
}

func topValuesOf(a *aggregate, values []counted) (row.Value, error) {
	wanted, _ := a.constant.Int64()
	array := []byte{'['}
	for _, v := range mostFrequent(values, int(min(wanted, int64(len(values))))) {
		array = v.value.AppendJSON(append(array, `{"value":`...))
		array = strconv.AppendUint(append(array, `,"count":`...), v.count, 10)
		array = append(array, "},"...)
		if len(array) > maxResultBytes {
			return row.Null, a.tooLarge()
		}
	}
	return closed(array, ']'), nil
}

// mostFrequent sorts only the values that could be among the first n, as those are usually few.
func mostFrequent(values []counted, n int) []counted {
	best := values[:n]
	slices.SortFunc(best, byCount)
	for _, v := range values[n:] {
		if byCount(v, best[n-1]) > 0 {
			continue
		}
		best = append(best, v)
		if len(best) == 2*n {
			slices.SortFunc(best, byCount)
			best = best[:n]
		}
	}
	slices.SortFunc(best, byCount)
	return best[:n]
}
