title: An acknowledged commit never reaches the standby that takes over
setup: history.sql
configs: [default]
callers: [retry, confirm]
standby: cut-off
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    afterwards: failover
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  # The answer was true when it was given, and no caller is still there to learn otherwise.
  all: {credit: lost, balance: 500}
