title: The client cancels a reservation at its timeout, and the server rolls it back
setup: shop.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  reserve:
    sql: UPDATE stock SET on_hand = on_hand - 200 WHERE sku = 'bolt' AND indoubt.gate('write')
    timeout: blocked
    faults: [cancel]
gates:
  write: reserve struck
probes:
  left: SELECT on_hand FROM stock WHERE sku = 'bolt'
expect:
  all: {reserve: once, left: 700}
  # The gateway stores the error as the key's final answer.
  no-retry, gateway: {reserve: none, left: 900}
  key-before: {reserve: lost, left: 900}
