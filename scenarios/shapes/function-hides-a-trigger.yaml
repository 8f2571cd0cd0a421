title: A function returns 1, and behind it a trigger updates hundreds of rows
setup: catalog.sql
configs: [default]
intents:
  markup:
    sql: SELECT set_markup(1, 300)
    claims: {vendors: {update: 1}}
probes:
  repriced: SELECT count(*) FROM products WHERE price = 800
expect:
  all: {markup: misreported, repriced: 240}
