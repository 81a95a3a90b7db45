# The auctions of one category whose sellers live in one of three states.
name: ${APP_NAME:-nexmark-q3}

sources:
  auction:
    topic: ${INPUT_PREFIX:-nexmark-}auction
    time: {from: dateTime, delay: 4s}
  person:
    topic: ${INPUT_PREFIX:-nexmark-}person
    time: {from: dateTime, delay: 4s}

streams:
  offered:
    from: auction
    where: category = 10

  local:
    from: person
    where: state in ('OR', 'ID', 'CA')

  suggested:
    from: offered
    join: {with: local, using: {seller: id}, before: forever, after: forever}
    select: [local.name, local.city, local.state, id]
    to: ${OUTPUT_TOPIC:-nexmark-q3}
