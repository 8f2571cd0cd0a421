title: The retry collides with the row that its first attempt committed, and reports failure
setup: bank.sql
configs: [default]
callers: [retry, fresh-key, key, confirm]
intents:
  charge:
    sql: INSERT INTO charges VALUES ('ch5d08', 200)
    faults: [drop-reply]
probes:
  charged: SELECT sum(cents) FROM charges
expect:
  all: {charge: once, charged: 200}
  retry, fresh-key: {charge: unreported}
