title: The client cancels at its timeout, and hears that the write rolled back
setup: accounts.sql
client: psql
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1 AND slow(1500)
    timeout: 500ms
    faults: [cancel]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  all: {credit: once, balance: 600}
  statement-timeout: {credit: none, balance: 500}
