title: The transaction commits, the read after it fails, and the whole function is retried
setup: shop.sql
configs: [default]
callers: [retry, no-retry, fresh-key, key-after, key, confirm]
intents:
  order:
    sql:
      - BEGIN
      - INSERT INTO orders (buyer, sku, qty) VALUES ('grace', 'bolt', 400)
      - COMMIT
      - SELECT sum(qty) FROM orders WHERE buyer = 'grace'
    faults: [{kind: error, at: 4}]
probes:
  placed: SELECT count(*) FROM orders
expect:
  retry, fresh-key, key-after: {order: duplicate, placed: 2}
  no-retry: {order: unreported, placed: 1}
  key, confirm: {order: once, placed: 1}
