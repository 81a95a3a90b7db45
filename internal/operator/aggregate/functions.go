package aggregate

type function uint8

const (
	count function = iota
	sum
	avg
	minimum
	maximum
	variance
	stddev
	variancePop
	stddevPop
	covariance
	covariancePop
	correlation
	boolOr
	boolAnd
	bitAnd
	bitOr
	bitXor
	first
	last
	minBy
	maxBy
	origins // the lineage of the group's rows

	// These are bags.
	distinct
	approxDistinct
	approxPercentile
	collect
	stringAgg

	// These are bags that count each distinct value.
	percentile
	collectSet
	histogram
	topValues
)

var functions = map[string]function{
	"count": count, "sum": sum, "avg": avg, "min": minimum, "max": maximum,
	"variance": variance, "stddev": stddev, "var_pop": variancePop, "stddev_pop": stddevPop,
	"covar_samp": covariance, "covar_pop": covariancePop, "corr": correlation,
	"bool_or": boolOr, "bool_and": boolAnd, "bit_and": bitAnd, "bit_or": bitOr, "bit_xor": bitXor,
	"first": first, "last": last, "min_by": minBy, "max_by": maxBy,
	"approx_count_distinct": approxDistinct, "approx_percentile": approxPercentile,
	"collect": collect, "string_agg": stringAgg,
	"median": percentile, "percentile": percentile,
	"collect_set": collectSet, "histogram": histogram, "top_values": topValues,
}

// part is a scalar that a function keeps.
type part struct {
	fold     fold
	ofSecond bool // it folds the second of two arguments
}

var (
	moments   = []part{{fold: total}, {fold: squares}}
	coMoments = []part{{fold: total}, {fold: total, ofSecond: true}, {fold: products}}
)

var parts = [...][]part{
	count: {{fold: tally}}, sum: {{fold: total}}, avg: {{fold: total}},
	minimum: {{fold: least}}, maximum: {{fold: greatest}},
	variance: moments, stddev: moments, variancePop: moments, stddevPop: moments,
	covariance: coMoments, covariancePop: coMoments,
	correlation: append([]part{{fold: squares}, {fold: squares, ofSecond: true}}, coMoments...),
	boolOr:      {{fold: greatest}}, boolAnd: {{fold: least}},
	bitAnd: {{fold: commonBits}}, bitOr: {{fold: anyBits}}, bitXor: {{fold: oddBits}},
	first: {{fold: earliest}}, last: {{fold: latest}},
	minBy: {{fold: leastTuple}}, maxBy: {{fold: greatestTuple}},
	origins: {{fold: covering}},
}

func (f function) isBag() bool        { return f >= distinct }
func (f function) countsValues() bool { return f >= percentile }

// isSized reports whether a group has a word that counts the items of the aggregate's bag.
func (a *aggregate) isSized() bool { return a.function == distinct || a.function.countsValues() }

func (f function) isStatistic() bool { return f >= variance && f <= correlation }

// isPaired reports whether the function takes two arguments of each row.
func (f function) isPaired() bool {
	return f == covariance || f == covariancePop || f == correlation || f == minBy || f == maxBy
}

func (f function) goesByRowOrder() bool {
	return f == first || f == last || f == minBy || f == maxBy || f == collect || f == stringAgg
}
