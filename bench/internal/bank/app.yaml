# Each account's balance, and the total of all balances. Money only moves, so that total is always 0.
name: ${BENCH_GROUP}
consistent: 1s
sources:
  transfers: {topic: "${BENCH_INPUT}", time: {from: at, delay: 2s}}
streams:
  credits: {from: transfers, group_by: [payee as account], select: {received: sum(amount)}}
  debits: {from: transfers, group_by: [payer as account], select: {paid: sum(amount)}}
  balances:
    from: credits
    join: {with: debits, using: [account], type: full}
    select: {account: account, balance: "coalesce(received, 0) - coalesce(debits.paid, 0)"}
    to: ${BENCH_OUTPUT}
  total: {from: balances, select: {total: sum(balance)}, to: "${BENCH_TOTALS}"}
