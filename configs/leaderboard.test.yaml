app: leaderboard.yaml
tests:
  - name: points add up, a tie goes to who was first, and each game has its own board
    latest_by: {leaderboard: [_key]}
    input:
      scores:
        - {game: darts, player: ada, points: 50, at: "2026-03-02T10:00:00Z"}
        - {game: darts, player: cy, points: 40, at: "2026-03-02T10:01:00Z"}
        - {game: darts, player: bo, points: 40, at: "2026-03-02T10:02:00Z", _partition: 1}
        - {game: darts, player: di, points: 30, at: "2026-03-02T10:03:00Z"}
        - {game: darts, player: di, points: 30, at: "2026-03-02T10:04:00Z", _partition: 1}
        - {game: pool, player: bo, points: 5, at: "2026-03-02T10:05:00Z"}
    expect:
      leaderboard:
        - {game: darts, rank: 1, player: di, points: 60}
        - {game: darts, rank: 2, player: ada, points: 50}
        - {game: darts, rank: 3, player: cy, points: 40}
        - {game: pool, rank: 1, player: bo, points: 5}

  - name: a penalty lets the fourth player in
    latest_by: {leaderboard: [_key]}
    input:
      scores:
        - {game: darts, player: ada, points: 50, at: "2026-03-02T10:00:00Z"}
        - {game: darts, player: bo, points: 40, at: "2026-03-02T10:01:00Z"}
        - {game: darts, player: cy, points: 30, at: "2026-03-02T10:02:00Z"}
        - {game: darts, player: di, points: 20, at: "2026-03-02T10:03:00Z"}
        - {game: darts, player: ada, points: -45, at: "2026-03-02T10:04:00Z"}
    expect:
      leaderboard: [{rank: 1, player: bo}, {rank: 2, player: cy}, {rank: 3, player: di}]

  - name: a banned player has no place, and one whose ban was lifted has
    latest_by: {leaderboard: [_key]}
    input:
      bans:
        - {player: ada, _key: ada}
        - {player: bo, _key: bo}
        - {_null: true, _key: bo}
      scores:
        - {game: darts, player: ada, points: 999, at: "2026-03-02T10:00:00Z"}
        - {game: darts, player: bo, points: 40, at: "2026-03-02T10:01:00Z"}
        - {game: darts, player: cy, points: 30, at: "2026-03-02T10:02:00Z"}
    expect:
      leaderboard: [{rank: 1, player: bo}, {rank: 2, player: cy}]
