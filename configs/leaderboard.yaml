# Each game's three best players, kept current. A record's key is its game and rank, so it replaces that place's holder.
# A ban takes a player off the board and moves the others up, and lifting it brings the player back.
name: leaderboard

sources:
  scores:
    time: {from: at}

tables:
  bans: {key: [player]}

streams:
  totals:
    from: scores
    group_by: [game, player]
    select:
      points: sum(points)
      reached_at: max(_time)

  # Of two players with equal points, the one who had them first is ahead.
  best:
    from: totals
    join: {with: bans, using: [player], type: anti}
    top: {limit: 3, per: [game], order_by: "points desc, reached_at"}
    to: {topic: leaderboard, compact: true}
