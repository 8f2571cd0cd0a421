title: An update of one row fires a trigger that updates hundreds more
setup: catalog.sql
configs: [default]
intents:
  markup:
    sql: UPDATE vendors SET markup = 200 WHERE id = 1
    claims: {vendors: {update: 1}}
probes:
  repriced: SELECT count(*) FROM products WHERE price = 700
expect:
  all: {markup: misreported, repriced: 240}
