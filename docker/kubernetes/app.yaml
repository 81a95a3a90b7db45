# Replace this with your app. `weir generate` writes events that suit this one.
name: ${APP_NAME:-country-activity}
kafka:
  brokers: ${KAFKA_BROKERS}
takeover: 1s
standby: true

sources:
  events:
    topic: ${INPUT_TOPIC:-events}
    time: {from: ts, delay: 5s}

streams:
  activity:
    from: events
    window: {tumbling: 1m}
    group_by: [country]
    select:
      events: count(*)
    to: ${APP_NAME:-country-activity}
