title: Another writer gets there first, and a SERIALIZABLE transaction is rightly run again
setup: bank.sql
configs: [default]
callers: [key, gateway]
intents:
  debit:
    sql:
      - BEGIN ISOLATION LEVEL SERIALIZABLE
      - UPDATE wallets SET cents = cents - 100 WHERE id = 1 AND indoubt.gate('write')
      - COMMIT
  rival:
    sql: UPDATE wallets SET cents = cents - 100 WHERE id = 1
    caller: no-retry
    start: debit blocked
gates:
  write: rival settled
probes:
  left: SELECT cents FROM wallets WHERE id = 1
expect:
  all: {debit: once, rival: once, left: 700}
