title: A commit is held past the timeout, and the retry queues behind its row lock
setup: bank.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  debit:
    sql: UPDATE wallets SET cents = cents - 300 WHERE id = 1
    timeout: 50ms
    faults: [slow-commit]
    retry: at-once
probes:
  left: SELECT cents FROM wallets WHERE id = 1
expect:
  # The row lock puts the two attempts in order, but the retry has checked for its key before it waits.
  all: {debit: duplicate, left: 300}
  key-before, content-key, key, gateway, confirm: {debit: once, left: 600}
  no-retry: {debit: in-doubt, left: 600}
