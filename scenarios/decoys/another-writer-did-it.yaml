title: A request is lost, and somebody else's equal write commits before the retry
setup: shop.sql
configs: [default]
callers: [retry, look-then-retry, confirm]
intents:
  mine:
    sql: INSERT INTO orders (buyer, sku, qty) VALUES ('ada', 'bolt', 600)
    look: SELECT 1 FROM orders WHERE buyer = 'ada' AND qty = 600
    faults: [drop-request]
    retry: theirs settled
  theirs:
    sql: INSERT INTO orders (buyer, sku, qty) VALUES ('ada', 'bolt', 600)
    caller: no-retry
    start: mine struck
probes:
  placed: SELECT count(*) FROM orders
expect:
  all: {mine: once, theirs: once, placed: 2}
  # It takes the other writer's row for its own.
  look-then-retry: {mine: lost, placed: 1}
