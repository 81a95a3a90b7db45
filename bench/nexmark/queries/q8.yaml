# The people who opened an auction in the same 10 s in which they registered.
name: ${APP_NAME:-nexmark-q8}

sources:
  person:
    topic: ${INPUT_PREFIX:-nexmark-}person
    time: {from: dateTime, delay: 4s}
  auction:
    topic: ${INPUT_PREFIX:-nexmark-}auction
    time: {from: dateTime, delay: 4s}

streams:
  newcomers:
    from: person
    window: {tumbling: 10s}
    group_by: [id, name]

  sellers:
    from: auction
    window: {tumbling: 10s}
    group_by: [seller]

  new_sellers:
    from: newcomers
    join: {with: sellers, using: {id: seller, window_start: window_start}}
    select: [id, name, window_start as starttime]
    to: ${OUTPUT_TOPIC:-nexmark-q8}
