title: An order commits unheard, and nothing in the retry's reply shows that it is the second
setup: shop.sql
configs: [default]
callers: [retry, confirm]
intents:
  order:
    sql:
      sql: INSERT INTO orders (buyer, sku, qty) VALUES ($1, $2, $3)
      params: [grace, bolt, 100]
    faults: [drop-reply]
probes:
  placed: SELECT count(*) FROM orders
expect:
  retry: {order: duplicate, placed: 2}
  confirm: {order: once, placed: 1}
