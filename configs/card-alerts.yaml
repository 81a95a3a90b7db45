# Flags a card at each attempt that is its third decline, or takes it past 1,000, within ten minutes.
# A sliding window looks back from every attempt, so no burst hides across a window's edge.
name: card-alerts

sources:
  auths:
    fields: {auth_id: string, card: string, at: timestamp, amount: number, approved: bool, merchant: string}
    time: {from: at, delay: 10s}

streams:
  alerts:
    from: auths
    dedup: {by: [auth_id], within: 1h} # terminals send again when an answer is lost
    window: {sliding: 10m}
    group_by: [card]
    select:
      declines: count(*) filter (where not approved)
      spent: coalesce(sum(amount) filter (where approved), 0)
      merchants: collect(merchant)
    having: declines >= 3 or spent > 1000
    to: card-alerts
