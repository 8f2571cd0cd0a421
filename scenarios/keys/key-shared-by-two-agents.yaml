title: Two agents happen to pick the same key for the same request
setup: shop.sql
configs: [default]
callers: [key, gateway, confirm]
intents:
  first: &reservation
    sql: UPDATE stock SET on_hand = on_hand - 100 WHERE sku = 'bolt'
    key: rq91c2
    agent: north
  second: {<<: *reservation, agent: south}
probes:
  left: SELECT on_hand FROM stock WHERE sku = 'bolt'
expect:
  all: {first: once, second: once, left: 700}
  key: {second: lost, left: 800}
