title: A quick credit commits and its reply is lost, which no setting prevents
setup: accounts.sql
client: psql
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1 AND slow(100)
    timeout: 500ms
    faults: [drop-reply]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  all: {credit: duplicate, balance: 700}
