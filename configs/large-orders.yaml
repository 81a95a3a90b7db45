# Paid orders of 100 or more from two shops, in one shape and keyed by customer.
name: large-orders

sources:
  web: {topic: web-orders}
  till: {topic: till-orders}

streams:
  large:
    from: [web, till]
    where: status = 'paid' and qty * price >= 100
    select:
      order_id: id
      customer: lower(customer.email)
      total: round(qty * price, 2)
      shop: split_part(_topic, '-', 1)
    to: {topic: large-orders, key: customer}
