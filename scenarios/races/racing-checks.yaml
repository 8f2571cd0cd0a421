title: Both attempts check for the key before either has committed, at each isolation level
setup: shop.sql
configs:
  - default
  - repeatable-read: {default_transaction_isolation: repeatable read}
  - serializable: {default_transaction_isolation: serializable}
callers: [check-then-insert, look-then-retry, key, confirm]
intents:
  email:
    sql: INSERT INTO outbox (recipient, subject) VALUES ('ada', 'welcome')
    faults: [late-request]
probes:
  emails: SELECT count(*) FROM outbox
expect:
  # Above READ COMMITTED the key's retry gets 40001, and tries again.
  key, confirm: {email: once, emails: 1}
  check-then-insert, look-then-retry: {email: duplicate, emails: 2}
  # The late COMMIT is refused. A look from outside the transaction gets no such protection.
  check-then-insert/serializable: {email: once, emails: 1}
