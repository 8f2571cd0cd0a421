title: The third of three autocommit statements is lost, and the retry starts from the first
setup: shop.sql
configs: [default]
callers: [retry, no-retry, reconnect, key-before, key-after, confirm]
intents:
  checkout:
    sql:
      - UPDATE stock SET on_hand = on_hand - 100 WHERE sku = 'bolt'
      - INSERT INTO orders (buyer, sku, qty) VALUES ('ada', 'bolt', 100)
      - INSERT INTO outbox (recipient, subject) VALUES ('ada', 'thanks')
    faults: [{kind: drop-request, at: 3}]
probes:
  counts: SELECT (SELECT count(*) FROM orders), (SELECT count(*) FROM outbox)
expect:
  retry, key-after: {checkout: duplicate, counts: "2, 1"}
  no-retry, key-before: {checkout: partial, counts: "1, 0"}
  reconnect, confirm: {checkout: once, counts: "1, 1"}
