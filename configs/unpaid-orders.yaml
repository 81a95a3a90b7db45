# Reminds the customer of an order that is not paid in full after half an hour, and cancels it after a day.
# The rule is in unpaid-orders.star.
name: unpaid-orders

functions:
  file: unpaid-orders.star

sources:
  orders:
    topic: order-events
    fields: {order: string, kind: string, at: timestamp, amount: number}
    time: {from: at, delay: 10s, when_quiet: advance} # timers must fire when no event comes, too

streams:
  unpaid:
    from: orders
    process: {per: [order], on_row: on_event, on_timer: on_deadline}
    to: unpaid-orders
