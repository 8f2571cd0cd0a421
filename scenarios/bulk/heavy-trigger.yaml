title: A one-row update outlasts its client because a trigger reprices hundreds of rows
setup: catalog.sql
configs: [default]
callers: [retry, confirm]
intents:
  raise:
    sql: UPDATE vendors SET markup = markup + 100 WHERE id = 1
    timeout: blocked
    faults: [kill]
gates:
  trigger: raise struck
probes:
  prices: SELECT min(price), max(price) FROM products WHERE vendor_id = 1
expect:
  retry: {raise: duplicate, prices: "700, 700"}
  confirm: {raise: once, prices: "600, 600"}
