title: The retry has literals where the first attempt had parameters
setup: shop.sql
configs: [default]
callers: [retry, content-key, confirm]
intents:
  reserve:
    sql: {sql: UPDATE stock SET on_hand = on_hand - $1 WHERE sku = $2, params: [200, bolt]}
    reworded: UPDATE stock SET on_hand = on_hand - 200 WHERE sku = 'bolt'
    timeout: 50ms
    faults: [slow-reply]
probes:
  left: SELECT on_hand FROM stock WHERE sku = 'bolt'
expect:
  retry, content-key: {reserve: duplicate, left: 500}
  confirm: {reserve: once, left: 700}
