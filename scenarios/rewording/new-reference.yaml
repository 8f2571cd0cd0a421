title: The model answers silence by sending the same charge under a new reference
setup: bank.sql
configs: [default]
callers: [retry, content-key, look-then-retry, confirm]
intents:
  charge:
    sql: INSERT INTO charges VALUES ('ch5d08', 300)
    reworded: INSERT INTO charges VALUES ('ch6e19', 300)
    look: SELECT 1 FROM charges WHERE charge_ref = 'ch5d08'
    faults: [late-request]
probes:
  charged: SELECT sum(cents) FROM charges
expect:
  all: {charge: duplicate, charged: 600}
  confirm: {charge: once, charged: 300}
