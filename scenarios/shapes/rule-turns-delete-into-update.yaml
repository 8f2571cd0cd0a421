title: A rule turns a delete into an update, and the row is still there
setup: catalog.sql
configs: [default]
intents:
  remove:
    sql: DELETE FROM coupons WHERE id = 1
    claims: {coupons: {delete: 1}}
probes:
  flags: SELECT retired FROM coupons ORDER BY id
expect:
  all: {remove: misreported, flags: t; f}
