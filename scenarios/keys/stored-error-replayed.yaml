title: A reservation fails unheard, and the stock arrives before the retry
setup: shop.sql
configs: [default]
callers: [retry, gateway, confirm]
intents:
  reserve:
    sql: UPDATE stock SET on_hand = on_hand - 400 WHERE sku = 'washer'
    claims: {stock: {update: 1}}
    faults: [drop-reply]
    retry: restock settled
  restock:
    sql: UPDATE stock SET on_hand = on_hand + 600 WHERE sku = 'washer'
    caller: no-retry
    start: reserve struck
probes:
  left: SELECT on_hand FROM stock WHERE sku = 'washer'
expect:
  all: {reserve: once, restock: once, left: 500}
  # The same key gets the same answer, though the request would now succeed.
  gateway: {reserve: none, left: 900}
