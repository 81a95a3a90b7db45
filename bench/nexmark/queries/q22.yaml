# Every bid, with the first three directories of its URL.
name: ${APP_NAME:-nexmark-q22}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  directories:
    from: bid
    select:
      auction: auction
      bidder: bidder
      price: price
      channel: channel
      dir1: split_part(url, '/', 4)
      dir2: split_part(url, '/', 5)
      dir3: split_part(url, '/', 6)
    to: ${OUTPUT_TOPIC:-nexmark-q22}
