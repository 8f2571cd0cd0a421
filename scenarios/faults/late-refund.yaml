title: A request from a cut connection arrives after the retry has looked for it
setup: bank.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  refund:
    sql: INSERT INTO refunds (ticket, cents) VALUES ('tk4410', 300)
    look: SELECT 1 FROM refunds WHERE ticket = 'tk4410'
    faults: [late-request]
probes:
  refunded: SELECT sum(cents) FROM refunds
expect:
  # Only a unique index makes the retry wait for the first attempt.
  all: {refund: duplicate, refunded: 600}
  key-before, content-key, key, gateway, confirm: {refund: once, refunded: 300}
  no-retry: {refund: in-doubt, refunded: 300}
