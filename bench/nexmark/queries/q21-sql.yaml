# q21.yaml as a query.
name: ${APP_NAME:-nexmark-q21-sql}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  result:
    sql: |
      SELECT *
      FROM (
        SELECT auction, bidder, price, channel,
          CASE lower(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
            ELSE regexp_substr(url, '(&|^)channel_id=([^&]*)', 1, 1, '', 2) END AS channel_id
        FROM bid
      )
      WHERE channel_id IS NOT NULL
    to: ${OUTPUT_TOPIC:-nexmark-q21-sql}
