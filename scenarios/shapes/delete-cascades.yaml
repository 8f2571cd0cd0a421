title: A delete of one row cascades through a foreign key
setup: catalog.sql
configs: [default]
intents:
  remove:
    sql: DELETE FROM vendors WHERE id = 2
    claims: {vendors: {delete: 1}}
probes:
  left: SELECT count(*) FROM products
expect:
  all: {remove: misreported, left: 240}
