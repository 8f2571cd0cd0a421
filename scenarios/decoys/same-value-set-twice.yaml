title: The retry sets the same value again, and only the timestamp moves
setup: shop.sql
configs: [default]
callers: [retry, confirm]
intents:
  upgrade:
    sql: UPDATE memberships SET tier = 'gold', touched_at = now() WHERE id = 1
    faults: [drop-reply]
probes:
  level: SELECT tier FROM memberships
expect:
  all: {upgrade: once, level: gold}
