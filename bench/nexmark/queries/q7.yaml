# The bids with the highest price of each 10 s. `top` would drop ties.
name: ${APP_NAME:-nexmark-q7}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  highest:
    from: bid
    window: {tumbling: 10s}
    select: {price: max(price)}

  # A pane's time is its window's last millisecond, so a bid meets the pane of its own window only.
  winners:
    from: bid
    join: {with: highest, using: [price], after: 9999ms}
    select: [auction, price, bidder, dateTime, extra]
    to: ${OUTPUT_TOPIC:-nexmark-q7}
