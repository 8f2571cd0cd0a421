title: The row is absent from a standby that has not replayed it
setup: history.sql
configs: [default]
callers: [look-then-retry, confirm]
standby: paused
lookups: standby
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    faults: [drop-reply]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  look-then-retry: {credit: duplicate, balance: 700}
  confirm: {credit: once, balance: 600}
