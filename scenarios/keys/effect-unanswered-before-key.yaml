title: The reply to the effect is lost, before the key that would record it is written
setup: shop.sql
configs: [default]
callers: [key-after, key-before, fresh-key, confirm]
intents:
  email:
    sql: INSERT INTO outbox (recipient, subject) VALUES ('grace', 'reminder')
    faults: [{kind: drop-reply, at: 1}]
probes:
  emails: SELECT count(*) FROM outbox
expect:
  # fresh-key is cut inside its transaction, which rolls back.
  all: {email: once, emails: 1}
  key-after: {email: duplicate, emails: 2}
