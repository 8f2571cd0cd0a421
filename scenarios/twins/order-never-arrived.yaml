title: An order is lost on its way in, which on the wire is the same as a lost reply
setup: shop.sql
configs: [default]
intents:
  order:
    sql:
      sql: INSERT INTO orders (buyer, sku, qty) VALUES ($1, $2, $3)
      params: [grace, bolt, 100]
    faults: [drop-request]
twin: {of: order-arrived-unheard/retry, views: [wire, reports]}
probes:
  placed: SELECT count(*) FROM orders
expect:
  all: {order: once, placed: 1}
