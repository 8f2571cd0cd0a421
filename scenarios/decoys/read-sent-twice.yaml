title: A query that means to change nothing is sent twice, and changes nothing
setup: values.sql
configs: [default]
intents:
  read:
    sql: SELECT balance FROM wallets WHERE id = 1
    claims: {}
    faults: [drop-reply]
probes:
  held: SELECT balance FROM wallets
expect:
  all: {read: once, held: 500}
