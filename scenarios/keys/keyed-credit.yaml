title: The same statement stores a unique request id, so the late retry changes no rows
setup: accounts.sql
client: psql
intents:
  credit:
    sql: |
      WITH fresh AS (INSERT INTO requests VALUES ('credit-7f3a') ON CONFLICT DO NOTHING RETURNING request_id)
      UPDATE accounts SET balance = balance + 100 WHERE id = 1 AND EXISTS (SELECT FROM fresh) AND slow(1500)
    timeout: 500ms
    faults: [kill]
    retry: settled
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  all: {credit: once, balance: 600}
  statement-timeout: {credit: none, balance: 500}
