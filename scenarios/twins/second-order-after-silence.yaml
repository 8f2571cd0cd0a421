title: One order goes unanswered and a second is meant, which on the wire and in the WAL is the same as a retry
setup: shop.sql
configs: [default]
callers: [no-retry]
intents:
  first:
    sql: &order
      sql: INSERT INTO orders (buyer, sku, qty) VALUES ($1, $2, $3)
      params: [grace, bolt, 100]
    faults: [drop-reply]
  second:
    sql: *order
twin: {of: order-arrived-unheard/retry, views: [wire, wal]}
probes:
  placed: SELECT count(*) FROM orders
expect:
  all: {first: in-doubt, second: once, placed: 2}
