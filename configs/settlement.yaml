# What each merchant is owed for a business day, which ends at 17:00 in Berlin. A payment is charged
# the fee that was valid when it was made, and one that comes up to three days late corrects its day.
name: settlement
kafka:
  brokers: ${KAFKA_BROKERS:-localhost:9092}

sources:
  payments:
    time: {from: psp_time, delay: 5m}

tables:
  fees:
    topic: fee-plans
    key: [merchant_id]
    time: {from: valid_from}

streams:
  priced:
    from: payments
    dedup: {by: [payment_id], within: 7d}
    join: {with: fees, using: [merchant_id]}
    where: status = 'captured'
    select:
      merchant_id: merchant_id
      amount: amount
      fee: round(amount * fees.rate, 2)

  daily:
    from: priced
    window: {tumbling: 1d, zone: Europe/Berlin, offset: 17h}
    group_by: [merchant_id]
    select:
      payments: count(*)
      net: sum(amount) - sum(fee)
    late: {do: correct, within: 3d}
    to: settlements
