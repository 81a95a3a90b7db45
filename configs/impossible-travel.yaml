# Reports a login from further away than an airliner could have flown since the user's login before it.
name: impossible-travel

sources:
  logins:
    fields: {user: string, at: timestamp, city: string, lat: number, lon: number}
    time: {from: at, delay: 30s}

streams:
  journeys:
    from: logins
    where: lat is not null and lon is not null # so that a login with no place hides no journey
    over: {per: [user], expire: 1d} # a day is enough to get anywhere
    select:
      user: user
      at: at
      from_city: lag(city)
      to_city: city
      km: round(geo_distance(lag(lat), lag(lon), lat, lon) / 1000)
      minutes: extract(epoch from at - lag(at)) / 60
    # The place of an address is rough, so short journeys prove nothing. 15 km a minute is 900 km/h.
    having: km > 100 and km > 15 * minutes
    to: impossible-journeys
