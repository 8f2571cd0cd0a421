title: A clean-up job deletes the request id between an attempt and its retry
setup: accounts.sql
configs: [default]
callers: [retry, confirm]
intents:
  credit:
    sql: |
      WITH fresh AS (INSERT INTO requests VALUES ('rq91c2') ON CONFLICT DO NOTHING RETURNING request_id)
      UPDATE accounts SET balance = balance + 200 WHERE id = 1 AND EXISTS (SELECT FROM fresh)
    faults: [drop-reply]
    retry: purge settled
  purge:
    sql: DELETE FROM requests
    caller: no-retry
    start: credit struck
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  all: {credit: duplicate, purge: once, balance: 900}
  confirm: {credit: once, balance: 700}
