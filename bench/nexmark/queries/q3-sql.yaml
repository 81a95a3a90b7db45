# q3.yaml as a query.
name: ${APP_NAME:-nexmark-q3-sql}

sources:
  auction:
    topic: ${INPUT_PREFIX:-nexmark-}auction
    time: {from: dateTime, delay: 4s}
  person:
    topic: ${INPUT_PREFIX:-nexmark-}person
    time: {from: dateTime, delay: 4s}

streams:
  result:
    sql: |
      SELECT p.name, p.city, p.state, a.id
      FROM auction a JOIN person p ON a.seller = p.id
      WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')
    to: ${OUTPUT_TOPIC:-nexmark-q3-sql}
