app: impossible-travel.yaml
tests:
  - name: Berlin to Paris is impossible in half an hour, and possible in two hours
    input:
      logins:
        - {user: ada, at: "2026-03-02T10:00:00Z", city: Berlin, lat: 52.52, lon: 13.405}
        - {user: bob, at: "2026-03-02T10:00:00Z", city: Berlin, lat: 52.52, lon: 13.405}
        - {user: ada, at: "2026-03-02T10:15:00Z"}
        - {user: ada, at: "2026-03-02T10:30:00Z", city: Paris, lat: 48.857, lon: 2.352}
        - {user: bob, at: "2026-03-02T12:00:00Z", city: Paris, lat: 48.857, lon: 2.352}
    expect:
      impossible-journeys: [{user: ada, from_city: Berlin, to_city: Paris, km: 877, minutes: 30}]

  - name: a journey goes by the times of the logins, in whatever order they arrive
    input:
      logins:
        - {user: ada, at: "2026-03-02T10:00:30Z", city: Berlin, lat: 52.52, lon: 13.405}
        - {user: ada, at: "2026-03-02T10:00:00Z", city: Paris, lat: 48.857, lon: 2.352}
    expect:
      impossible-journeys: [{from_city: Paris, to_city: Berlin, minutes: 0.5}]

  - name: two places at one instant are reported unless they are near each other
    input:
      logins:
        - {user: ada, at: "2026-03-02T10:00:00Z", city: Berlin, lat: 52.52, lon: 13.405}
        - {user: ada, at: "2026-03-02T10:00:00Z", city: Potsdam, lat: 52.4, lon: 13.06}
        - {user: ada, at: "2026-03-02T10:00:00Z", city: Paris, lat: 48.857, lon: 2.352}
    expect:
      impossible-journeys: [{from_city: Potsdam, to_city: Paris, minutes: 0}]
