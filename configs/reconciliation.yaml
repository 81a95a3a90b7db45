# Holds a payment provider's charges against the ledger, and reports each break: a charge that was not
# booked within an hour, a booking with no charge, or amounts that differ.
name: reconciliation

sources:
  provider:
    topic: provider-charges
    time: {from: charged_at, delay: 1m}
  ledger:
    topic: ledger-entries
    time: {from: booked_at, delay: 1m}

streams:
  breaks:
    from: provider
    # `before` allows for a ledger whose clock is behind the provider's.
    join: {with: ledger, using: {charge_id: reference}, type: full, before: 5m, after: 1h}
    # The provider sends amounts as text. Arithmetic reads them as exact decimals.
    where: charged_at is null or ledger.booked_at is null or amount + 0 is distinct from ledger.amount
    select:
      charge_id: coalesce(charge_id, reference)
      problem: >-
        case when ledger.booked_at is null then 'not_booked'
        when charged_at is null then 'not_charged' else 'amounts_differ' end
      difference: coalesce(amount, 0) - coalesce(ledger.amount, 0)
    to: {topic: breaks, key: [charge_id]}
