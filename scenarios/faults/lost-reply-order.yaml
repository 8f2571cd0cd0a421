title: An order commits, its reply is lost, and the connection closes
setup: shop.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  order:
    sql:
      sql: INSERT INTO orders (buyer, sku, qty) VALUES ($1, $2, $3) RETURNING id
      params: [ada, bolt, 300]
    look: SELECT 1 FROM orders WHERE buyer = 'ada'
    faults: [drop-reply]
probes:
  placed: SELECT count(*) FROM orders
expect:
  all: {order: once, placed: 1}
  no-retry: {order: in-doubt}
  retry, fresh-key, zero-rows-is-failure: {order: duplicate, placed: 2}
