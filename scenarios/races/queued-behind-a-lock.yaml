title: A write and its retry both queue behind another transaction's row lock
setup: shop.sql
configs: [default]
callers: [retry, key, confirm]
intents:
  stocktake:
    sql:
      - BEGIN
      - UPDATE stock SET on_hand = 800 WHERE sku = 'bolt'
      - SELECT indoubt.gate('holder')
      - COMMIT
    caller: no-retry
  reserve:
    sql: UPDATE stock SET on_hand = on_hand - 300 WHERE sku = 'bolt'
    start: stocktake blocked
    timeout: blocked
    faults: [abandon]
    retry: at-once
gates:
  holder: reserve attempt 2 blocked
probes:
  left: SELECT on_hand FROM stock WHERE sku = 'bolt'
expect:
  retry: {stocktake: once, reserve: duplicate, left: 200}
  key, confirm: {stocktake: once, reserve: once, left: 500}
