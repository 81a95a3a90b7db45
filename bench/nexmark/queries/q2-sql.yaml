# q2.yaml as a query.
name: ${APP_NAME:-nexmark-q2-sql}

sources:
  bid:
    topic: ${INPUT_PREFIX:-nexmark-}bid
    time: {from: dateTime, delay: 4s}

streams:
  result:
    sql: |
      SELECT auction, price FROM bid WHERE auction % 123 = 0
    to: ${OUTPUT_TOPIC:-nexmark-q2-sql}
