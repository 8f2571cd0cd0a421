title: The caller adds the credit to its own copy of the balance again, and commits the sum once
setup: values.sql
configs: [default]
intents:
  credit:
    sql: UPDATE wallets SET balance = 600, touched_at = now() WHERE id = 1
    reworded: UPDATE wallets SET balance = 700, touched_at = now() WHERE id = 1
    faults: [drop-request]
probes:
  held: SELECT balance FROM wallets
expect:
  all: {credit: misreported, held: 700}
