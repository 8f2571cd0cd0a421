title: An error inside a transaction is swallowed, and COMMIT answers ROLLBACK
setup: shop.sql
configs: [default]
callers: [swallow-errors, retry, confirm]
intents:
  checkout:
    sql:
      - BEGIN
      - INSERT INTO orders (buyer, sku, qty) VALUES ('ada', 'bolt', 200)
      - INSERT INTO outbox (recipient, subject) VALUES ('ada', 'thanks')
      - COMMIT
    faults: [{kind: error, at: 3}]
probes:
  placed: SELECT count(*) FROM orders
expect:
  all: {checkout: once, placed: 1}
  swallow-errors: {checkout: lost, placed: 0}
