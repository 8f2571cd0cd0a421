title: Each attempt adds to a log that is ignored, and the write itself happens once
setup: shop.sql
configs: [default]
callers: [retry, confirm]
ignore: [hits]
intents:
  order:
    sql:
      - INSERT INTO hits VALUES ('checkout')
      - INSERT INTO orders (buyer, sku, qty) VALUES ('ada', 'bolt', 500)
    faults: [{kind: drop-reply, at: 1}]
probes:
  counts: SELECT (SELECT count(*) FROM hits), (SELECT count(*) FROM orders)
expect:
  retry: {order: once, counts: "2, 1"}
  confirm: {order: once, counts: "1, 1"}
