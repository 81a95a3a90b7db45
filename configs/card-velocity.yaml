# Gives each payment a verdict from what its card has done in the ten minutes up to it.
# A payment is answered in the commit that reads it, as the customer cannot wait for the watermark.
name: card-velocity

sources:
  payments:
    fields: {id: string, card: string, at: timestamp, amount: number}
    time: {from: at, delay: 10s}
    partitioned_by: [card] # so a card's payments are read in the same order on every run

streams:
  verdicts:
    from: payments
    over: {per: [card], last: 10m, wait: false}
    select:
      id: id
      tries: count(*)
      spent: sum(amount)
      verdict: if(count(*) > 3 or sum(amount) > 1000, 'review', 'pass')
    to: payment-verdicts
