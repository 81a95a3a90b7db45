# Each user's number of events and their average value, every 30 seconds of event time.
# The demo and the benchmarks run this app.
name: ${APP_NAME:-user-activity}
kafka:
  brokers: ${KAFKA_BROKERS:-localhost:9092}

sources:
  events:
    topic: ${INPUT_TOPIC:-events}
    time: {from: ts, delay: 5s}

streams:
  activity:
    from: events
    window: {tumbling: 30s}
    group_by: [user_id]
    select:
      count: count(*)
      avg_value: avg(value)
    to: ${OUTPUT_TOPIC:-user-activity}
