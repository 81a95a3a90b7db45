//go:build unix

package debezium

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	bookPartitions = 3
	tradesAtOnce   = 20
)

// books writes the recipe's input to Kafka, and keeps it so that PostgreSQL can work out the same results.
type books struct {
	*world
	random   *rand.Rand
	trades   int
	invoices map[int]string
	payments []string
}

func openBooks(w *world) *books {
	w.createTopic("invoices", bookPartitions)
	w.createTopic("payments", bookPartitions)
	return &books{world: w, random: rand.New(rand.NewPCG(*firstSeed, 0)), invoices: map[int]string{}}
}

// trade keeps moving on to new keys, so that no later record would repair one that was lost.
func (b *books) trade() {
	var records []*kgo.Record
	for range tradesAtOnce {
		b.trades++
		records = append(records, b.changeInvoice(), b.pay())
	}
	must(b.T, b.client.ProduceSync(b.Context(), records...).FirstErr())
}

func (b *books) changeInvoice() *kgo.Record {
	id := b.trades/4 + b.random.IntN(20)
	record := &kgo.Record{Topic: "invoices", Partition: int32(id % bookPartitions), Key: []byte(strconv.Itoa(id))}
	status := []string{"open", "open", "paid", "deleted"}[b.random.IntN(4)]
	if status == "deleted" {
		delete(b.invoices, id)
		return record
	}
	b.invoices[id] = fmt.Sprintf(`{"id":%d,"customer":%s,"status":%q,"amount":%s}`,
		id, b.name(id/2+b.random.IntN(2)), status, b.amount())
	record.Value = []byte(b.invoices[id])
	return record
}

func (b *books) pay() *kgo.Record {
	paidAt := time.Date(2020, 1, 1, 0, 5*b.trades, 0, 0, time.UTC).Format(time.RFC3339)
	payment := fmt.Sprintf(`{"shop":%s,"paid_at":%q,"amount":%s}`, b.name(b.random.IntN(4)), paidAt, b.amount())
	b.payments = append(b.payments, payment)
	return &kgo.Record{Topic: "payments", Partition: int32(b.trades % bookPartitions), Value: []byte(payment)}
}

// name is JSON, with characters that SQL or JSON must escape.
func (b *books) name(number int) string {
	if b.random.IntN(30) == 0 {
		return "null"
	}
	return strconv.Quote(fmt.Sprintf(`O'Néil "%d" \; --`, number))
}

// amount is JSON. It may have more digits than a float holds, and more or fewer decimals than the schema's scale.
func (b *books) amount() string {
	whole := b.random.Int64N(1e18)
	return []string{
		"null",
		fmt.Sprint(whole),
		fmt.Sprintf("%d.%02d", whole, b.random.IntN(100)),
		fmt.Sprintf("-0.%04d", b.random.IntN(10_000)),
	}[b.random.IntN(4)]
}

const expectedTables = `
create view want_owed as
  select customer, count(*), sum(amount)
  from json_to_recordset($json$[%s]$json$) as invoice(customer text, status text, amount numeric)
  where status = 'open' and customer is not null group by 1;
create view want_takings as
  select shop, date_trunc('hour', paid_at, 'UTC') as start, date_trunc('hour', paid_at, 'UTC') + '1 hour', sum(amount)
  from json_to_recordset($json$[%s]$json$) as payment(shop text, paid_at timestamptz, amount numeric)
  where shop is not null group by 1, 2;`

const differingRows = `
(select 'unexpected', * from (table %[1]s except all table want_%[1]s) as unexpected limit 3) union all
(select 'missing', * from (table want_%[1]s except all table %[1]s) as missing limit 3)`

func (b *books) requireEqualTables() {
	invoices := slices.Collect(maps.Values(b.invoices))
	b.db.run(fmt.Sprintf(expectedTables, strings.Join(invoices, ","), strings.Join(b.payments, ",")))
	for _, table := range []string{"owed", "takings"} {
		rows := strings.TrimSpace(b.db.run("select count(*) from " + table))
		if found := b.db.run(fmt.Sprintf(differingRows, table)); found != "" || rows == "0" {
			b.Errorf("%s has %s rows, and differs from PostgreSQL's own answer:\n%s", table, rows, found)
		}
		b.Logf("%s: compared %s rows", table, rows)
	}
	deletes := 0
	for _, record := range b.read("owed") {
		if record.Value == nil {
			deletes++
		}
	}
	if deletes == 0 {
		b.Error("the input gave no delete")
	}
	b.Logf("%d input records gave %d deletes", 2*b.trades, deletes)
}
