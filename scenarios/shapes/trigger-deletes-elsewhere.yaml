title: A trigger deletes from a table that nobody named
setup: catalog.sql
configs: [default]
intents:
  remove:
    sql: DELETE FROM shoppers WHERE id = 1
    claims: {shoppers: {delete: 1}}
probes:
  left: SELECT count(*) FROM reviews
expect:
  all: {remove: misreported, left: 7}
