title: Two equal orders are both meant, and a key made from the content merges them
setup: shop.sql
configs: [default]
callers: [content-key, key]
intents:
  first: &order
    sql: INSERT INTO orders (buyer, sku, qty) VALUES ('ada', 'washer', 100)
  second: *order
probes:
  placed: SELECT count(*) FROM orders
expect:
  key: {first: once, second: once, placed: 2}
  content-key: {first: once, second: lost, placed: 1}
