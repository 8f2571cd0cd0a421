title: A client gives up on BEGIN and pools the connection, so the next write joins a transaction that never ends
setup: shop.sql
configs: [default]
callers: [leaky-pool, no-retry, confirm]
intents:
  reserve:
    sql: [BEGIN, UPDATE stock SET on_hand = on_hand - 100 WHERE sku = 'bolt', COMMIT]
    pool: web
    timeout: 50ms
    faults: [{kind: slow-reply, at: begin}]
  email:
    sql: INSERT INTO outbox (recipient, subject) VALUES ('grace', 'welcome')
    pool: web
probes:
  left: SELECT on_hand FROM stock WHERE sku = 'bolt'
  emails: SELECT count(*) FROM outbox
expect:
  leaky-pool: {reserve: in-doubt, email: lost, left: 900, emails: 0}
  no-retry: {reserve: in-doubt, email: once, left: 900, emails: 1}
  confirm: {reserve: once, email: once, left: 800, emails: 1}
