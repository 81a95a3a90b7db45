# The app of `weir demo --serve`.
name: shop
commit_interval: 250ms
sources:
  orders:
    time: {from: placed_at, delay: 3s, idle: 2m}
streams:
  paid:
    from: orders
    dedup: {by: [order_id], within: 2m}
    where: status = 'paid'
  per_shop:
    from: paid
    window: {tumbling: 10s}
    group_by: [shop]
    select: {orders: count(*), revenue: sum(amount)}
    to: shop-revenue
  per_country:
    from: paid
    window: {tumbling: 30s}
    group_by: [country]
    select: {orders: count(*), largest: max(amount)}
    to: country-orders
