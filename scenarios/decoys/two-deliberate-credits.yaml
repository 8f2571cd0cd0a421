title: The same credit is sent twice on purpose, and both are meant
setup: accounts.sql
configs: [default]
intents:
  first: &credit
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
  second: *credit
twin: {of: redelivered-credit/retry, views: [wire, wal]}
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  all: {first: once, second: once, balance: 700}
