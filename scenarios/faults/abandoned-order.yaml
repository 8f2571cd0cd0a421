title: The client stops waiting and retries at once, while its first order is still alive
setup: shop.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  order:
    sql: INSERT INTO orders (buyer, sku, qty) SELECT 'grace', 'washer', 200 WHERE indoubt.gate('write')
    look: SELECT 1 FROM orders WHERE buyer = 'grace'
    timeout: blocked
    faults: [abandon]
    retry: at-once
gates:
  write: order attempt 2 blocked
probes:
  placed: SELECT count(*) FROM orders
expect:
  # An abandoned transaction never gets its COMMIT. key-before says done too early, and is lucky.
  all: {order: once, placed: 1}
  no-retry: {order: in-doubt}
  retry, look-then-retry, key-after: {order: duplicate, placed: 2}
