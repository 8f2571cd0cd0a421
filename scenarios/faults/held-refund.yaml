title: The server has run the statement, and its commit lands after the retry has looked for it
setup: bank.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  refund:
    sql: INSERT INTO refunds (ticket, cents) VALUES ('tk7302', 200)
    look: SELECT 1 FROM refunds WHERE ticket = 'tk7302'
    faults: [late-commit]
probes:
  refunded: SELECT sum(cents) FROM refunds
expect:
  # No read sees a row whose commit is held. Only a unique index makes the retry wait for it.
  all: {refund: duplicate, refunded: 400}
  key-before, content-key, key, gateway, confirm: {refund: once, refunded: 200}
  no-retry: {refund: in-doubt, refunded: 200}
