# For each category, the average of its auctions' highest prices so far.
name: ${APP_NAME:-nexmark-q4}

sources:
  auction:
    topic: ${INPUT_PREFIX:-nexmark-}auction
    time: {from: dateTime, delay: 4s}
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  highest:
    from: auction
    join:
      with: bid
      using: {id: auction}
      on: bid.dateTime between dateTime and expires
      before: forever
      after: forever
    group_by: [id, category]
    select: {final: max(bid.price)}

  # A higher bid takes its auction's former price out of the average.
  by_category:
    from: highest
    group_by: [category as id]
    select: {final: floor(avg(final))}
    to: ${OUTPUT_TOPIC:-nexmark-q4}
