title: The server commits and crashes before it replies
setup: history.sql
configs: [default]
callers: [retry, key, confirm]
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    faults: [crash]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  retry: {credit: duplicate, balance: 700}
  key, confirm: {credit: once, balance: 600}
