title: A clear error on the second attempt says nothing of the first, which committed
setup: shop.sql
configs: [default]
callers: [retry, key, confirm]
intents:
  order:
    sql: INSERT INTO orders (buyer, sku, qty) VALUES ('edsger', 'washer', 300)
    faults: [drop-reply, {kind: error, sqlstate: "40001"}]
probes:
  placed: SELECT count(*) FROM orders
expect:
  retry: {order: duplicate, placed: 2}
  key, confirm: {order: once, placed: 1}
