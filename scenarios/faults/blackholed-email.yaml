title: The link goes silent just as the server has the request that commits an e-mail
setup: shop.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  email:
    sql: INSERT INTO outbox (recipient, subject) VALUES ('ada', 'reminder')
    look: SELECT 1 FROM outbox WHERE recipient = 'ada'
    timeout: 50ms
    faults: [blackhole]
probes:
  emails: SELECT count(*) FROM outbox
expect:
  all: {email: once, emails: 1}
  no-retry: {email: in-doubt}
  retry, fresh-key, zero-rows-is-failure: {email: duplicate, emails: 2}
