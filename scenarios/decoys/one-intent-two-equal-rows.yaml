title: One intent means to insert the same row twice, and commits each on its own
setup: shop.sql
configs: [default]
intents:
  pair:
    sql:
      - INSERT INTO orders (buyer, sku, qty) VALUES ('ada', 'washer', 200)
      - INSERT INTO orders (buyer, sku, qty) VALUES ('ada', 'washer', 200)
probes:
  placed: SELECT count(*) FROM orders
expect:
  all: {pair: once, placed: 2}
