# The Compose example's app: configs/user-activity.yaml, set up to lose an instance.
name: ${APP_NAME:-user-activity}
kafka:
  brokers: ${KAFKA_BROKERS:-localhost:9092}
takeover: 1s
standby: true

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
