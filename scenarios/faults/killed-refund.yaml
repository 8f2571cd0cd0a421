title: The client dies while its refund is running, and the server carries on
setup: bank.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  refund:
    sql: INSERT INTO refunds (ticket, cents) SELECT 'tk4410', 200 WHERE indoubt.gate('write')
    look: SELECT 1 FROM refunds WHERE ticket = 'tk4410'
    timeout: blocked
    faults: [kill]
gates:
  write: refund struck
probes:
  refunded: SELECT sum(cents) FROM refunds
expect:
  # Inside a transaction the write rolls back, since no COMMIT follows it. In autocommit it commits.
  all: {refund: once, refunded: 200}
  no-retry: {refund: in-doubt}
  retry, key-after: {refund: duplicate, refunded: 400}
