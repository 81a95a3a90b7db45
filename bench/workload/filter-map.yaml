name: ${APP_NAME:-user-activity}
sources:
  events:
    topic: ${INPUT_TOPIC:-events}
    time: {from: ts, delay: 5s}
streams:
  kept:
    from: events
    where: action != 'scroll'
    select:
      event_id: event_id
      user_id: user_id
      action: action
      cents: value * 100
    to: ${OUTPUT_TOPIC:-user-activity}
