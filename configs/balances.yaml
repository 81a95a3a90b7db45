# Each account's balance from transfers, the accounts that are overdrawn, and the total of all balances.
# A transfer is a debit and a credit. With `consistent` no reader sees one without the other, so the total is only ever 0,
# and an account that is paid and pays within one second raises no false alarm.
name: balances
consistent: 1s

sources:
  transfers:
    time: {from: at, delay: 2s}

streams:
  credits:
    from: transfers
    group_by: [payee as account]
    select: {received: sum(amount)}

  debits:
    from: transfers
    group_by: [payer as account]
    select: {paid: sum(amount)}

  # The join is full, since an account may have only paid, or only received.
  balances:
    from: credits
    join: {with: debits, using: [account], type: full}
    select:
      account: account
      balance: coalesce(received, 0) - coalesce(debits.paid, 0)
    to: {topic: balances, compact: true}

  # Deposits are transfers from the account `cash`. An account that recovers gets a null value.
  overdrawn:
    from: balances
    where: balance < 0 and account <> 'cash'
    to: {topic: overdrawn, compact: true}

  total:
    from: balances
    select: {total: sum(balance)}
    to: balances-total
