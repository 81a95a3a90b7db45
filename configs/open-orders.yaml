# The open orders of each status, from a PostgreSQL table that Debezium captures with its default settings.
# An order counts once, under its current status. A status that has no order left gets a null value.
name: open-orders

tables:
  orders:
    topic: shop.public.orders
    cdc: debezium
    key: [id]

streams:
  by_status:
    from: orders
    where: status not in ('delivered', 'cancelled')
    group_by: [status]
    select:
      orders: count(*)
      value: sum(amount)
      largest: max(amount)
    to: {topic: open-orders, compact: true}
