title: A cancel meant for one statement arrives during the next, after the first has finished
setup: shop.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  checkout:
    sql:
      - UPDATE stock SET on_hand = on_hand - 100 WHERE sku = 'bolt' AND indoubt.gate('first')
      - INSERT INTO orders (buyer, sku, qty) SELECT 'ada', 'bolt', 100 WHERE indoubt.gate('second')
    timeout: blocked
    faults: [{kind: late-cancel, at: 1}]
gates:
  first: checkout struck
  second: checkout attempt 2 blocked
probes:
  left: SELECT on_hand FROM stock WHERE sku = 'bolt'
  placed: SELECT count(*) FROM orders
expect:
  all: {checkout: once, left: 800, placed: 1}
  # In autocommit the first statement has committed by the time the second fails.
  retry, key-after: {checkout: duplicate, left: 700}
  no-retry, key-before: {checkout: partial, placed: 0}
  gateway: {checkout: none, left: 900, placed: 0}
