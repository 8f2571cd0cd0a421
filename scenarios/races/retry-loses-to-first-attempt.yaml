title: Under REPEATABLE READ the retry waits for the first attempt's row, then gets 40001
setup: bank.sql
configs: [default]
callers: [retry, check-then-insert, zero-rows-is-failure, key, gateway, confirm]
intents:
  debit:
    sql:
      - BEGIN ISOLATION LEVEL REPEATABLE READ
      - UPDATE wallets SET cents = cents - 100 WHERE id = 1
      - COMMIT
    faults: [late-request]
probes:
  left: SELECT cents FROM wallets WHERE id = 1
expect:
  all: {debit: once, left: 800}
  retry, check-then-insert: {debit: unreported}
  zero-rows-is-failure: {debit: duplicate, left: 700}
