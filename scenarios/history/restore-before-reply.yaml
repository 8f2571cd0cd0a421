title: A restore takes back the unanswered commit, so even a blind retry is right
setup: history.sql
configs: [default]
callers: [retry, confirm]
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    faults: [restore]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  all: {credit: once, balance: 600}
