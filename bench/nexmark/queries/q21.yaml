# The bids whose channel has an id: by its name, or else in the URL.
name: ${APP_NAME:-nexmark-q21}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  tagged:
    from: bid
    select:
      auction: auction
      bidder: bidder
      price: price
      channel: channel
      channel_id: >-
        case lower(channel) when 'apple' then '0' when 'google' then '1' when 'facebook' then '2' when 'baidu' then '3'
        else regexp_substr(url, '(&|^)channel_id=([^&]*)', 1, 1, '', 2) end
    having: channel_id is not null
    to: ${OUTPUT_TOPIC:-nexmark-q21}
