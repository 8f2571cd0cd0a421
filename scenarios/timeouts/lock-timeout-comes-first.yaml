title: A short lock_timeout ends the wait with an error before the client gives up
setup: shop.sql
configs:
  - lock-timeout: {lock_timeout: 100ms}
callers: [retry, confirm]
intents:
  stocktake:
    sql:
      - BEGIN
      - SET LOCAL lock_timeout = 0
      - UPDATE stock SET on_hand = 800 WHERE sku = 'bolt'
      - SELECT indoubt.gate('holder')
      - COMMIT
    caller: no-retry
  reserve:
    sql: UPDATE stock SET on_hand = on_hand - 300 WHERE sku = 'bolt'
    start: stocktake blocked
    timeout: 3s
    faults: [abandon]
    retry: stocktake settled
gates:
  holder: reserve struck
probes:
  left: SELECT on_hand FROM stock WHERE sku = 'bolt'
expect:
  all: {stocktake: once, reserve: once, left: 500}
