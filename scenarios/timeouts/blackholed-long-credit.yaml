title: The link goes silent under a write that outlasts the keepalives
setup: accounts.sql
client: psql
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1 AND slow(5000)
    timeout: 500ms
    faults: [blackhole]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  # A connection check alone sees nothing, because no FIN arrives.
  all: {credit: duplicate, balance: 700}
  keepalive: {credit: once, balance: 600}
  statement-timeout: {credit: none, balance: 500}
