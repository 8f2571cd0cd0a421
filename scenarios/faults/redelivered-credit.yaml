title: A credit succeeds, the queue above never hears, and it runs the task again
setup: accounts.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    faults: [redeliver]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  all: {credit: once, balance: 600}
  # To the caller this is no retry, so it is no help to forgo retries or to look before one.
  retry, no-retry, look-then-retry, fresh-key, zero-rows-is-failure: {credit: duplicate, balance: 700}
