title: The backend is terminated in the middle of a debit
setup: bank.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  debit:
    sql: UPDATE wallets SET cents = cents - 100 WHERE id = 2 AND indoubt.gate('write')
    timeout: blocked
    faults: [{kind: terminate, when: timeout}]
gates:
  write: debit struck
probes:
  left: SELECT cents FROM wallets WHERE id = 2
expect:
  # The gateway has no connection left on which to store the error, so its retry starts afresh.
  all: {debit: once, left: 400}
  no-retry: {debit: none, left: 500}
  key-before: {debit: lost, left: 500}
