title: A commit that a synchronous standby acknowledged is still there after promotion
setup: history.sql
configs: [default]
standby: synchronous
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    afterwards: failover
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  all: {credit: once, balance: 600}
