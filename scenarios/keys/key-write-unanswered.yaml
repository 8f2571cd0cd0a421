title: The reply to the key's own write is lost
setup: bank.sql
configs: [default]
callers: [key-before, key-after, key, gateway, confirm]
intents:
  debit:
    sql: UPDATE wallets SET cents = cents - 300 WHERE id = 1
    faults: [{kind: drop-reply, at: key}]
probes:
  left: SELECT cents FROM wallets WHERE id = 1
expect:
  all: {debit: once, left: 600}
  # Its key has committed alone, and the retry takes that for the work.
  key-before: {debit: lost, left: 900}
