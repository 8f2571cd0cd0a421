title: A slow credit times out, and the retry commits it again
setup: accounts.sql
client: psql
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1 AND slow(1500)
    timeout: 500ms
    faults: [kill]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  # The server does not notice a dead client until it next writes to it.
  default: {credit: duplicate, balance: 700}
  connection-check, keepalive: {credit: once, balance: 600}
  # The error comes before the client gives up, and the retry times out too.
  statement-timeout: {credit: none, balance: 500}
