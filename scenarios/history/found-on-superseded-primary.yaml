title: The row is found on the old primary, which does not know that it was superseded
setup: history.sql
configs: [default]
callers: [look-then-retry, confirm]
standby: cut-off
lookups: superseded
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    faults: [failover]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  look-then-retry: {credit: lost, balance: 500}
  confirm: {credit: once, balance: 600}
