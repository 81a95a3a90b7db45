# The rule of unpaid-orders.yaml. An order has a state only while something is owed.

MINUTE = 60 * 1000
REMIND_AFTER = 30 * MINUTE
CANCEL_AFTER = 24 * 60 * MINUTE

def on_event(row, order, out):
    if row["kind"] == "placed" and not order:
        return place(row, out)
    if row["kind"] == "paid" and order:
        return pay(order, row["amount"], out)
    return order

def place(row, out):
    placed = row["_time"]
    out.timer(placed + REMIND_AFTER)
    out.timer(placed + CANCEL_AFTER)
    return {"placed": placed, "owed": row["amount"]}

def pay(order, amount, out):
    order["owed"] -= amount
    if order["owed"] > 0:
        return order

    # Forgetting the state would leave the timers set.
    out.cancel(order["placed"] + REMIND_AFTER)
    out.cancel(order["placed"] + CANCEL_AFTER)
    return None

def on_deadline(time, order, out):
    if time < order["placed"] + CANCEL_AFTER:
        out.emit({"action": "remind", "owed": order["owed"]})
        return order
    out.emit({"action": "cancel", "owed": order["owed"]})
    return None
