title: An upsert commits, and its reply comes after the client has stopped waiting
setup: shop.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  restock:
    sql: |
      INSERT INTO stock VALUES ('washer', 200)
      ON CONFLICT (sku) DO UPDATE SET on_hand = stock.on_hand + excluded.on_hand
    timeout: 50ms
    faults: [slow-reply]
probes:
  held: SELECT on_hand FROM stock WHERE sku = 'washer'
expect:
  all: {restock: once, held: 500}
  no-retry: {restock: in-doubt}
  retry, fresh-key, zero-rows-is-failure: {restock: duplicate, held: 700}
