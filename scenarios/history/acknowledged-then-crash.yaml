title: A commit is acknowledged before it is on disk, and the server crashes
setup: history.sql
configs:
  asynchronous-commit: {synchronous_commit: off}
callers: [key, confirm]
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    afterwards: crash
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  key: {credit: lost, balance: 500}
  # It turns synchronous_commit back on for its own transaction.
  confirm: {credit: once, balance: 600}
