title: The link goes silent, and the write commits before any keepalive can fire
setup: accounts.sql
client: psql
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1 AND slow(1500)
    timeout: 500ms
    faults: [blackhole]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  all: {credit: duplicate, balance: 700}
  statement-timeout: {credit: none, balance: 500}
