title: A TRUNCATE of one table empties another as well
setup: values.sql
configs: [default]
intents:
  clear:
    sql: TRUNCATE deals CASCADE
    claims: {deals: {truncate: 1}}
probes:
  left: SELECT count(*) FROM stickers
expect:
  all: {clear: misreported, left: 0}
