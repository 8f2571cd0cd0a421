title: Somebody else changes the row between an attempt and its retry, and hides the repeat
setup: bank.sql
configs: [default]
callers: [retry, look-then-retry, fresh-key, confirm]
intents:
  credit:
    sql: UPDATE wallets SET cents = cents + 200 WHERE id = 2
    look: SELECT 1 FROM wallets WHERE id = 2 AND cents = 700
    faults: [drop-reply]
    retry: spend settled
  spend:
    sql: UPDATE wallets SET cents = cents - 200 WHERE id = 2
    caller: no-retry
    start: credit struck
probes:
  held: SELECT cents FROM wallets WHERE id = 2
expect:
  # The look finds the balance as it was before the credit.
  all: {credit: duplicate, spend: once, held: 700}
  confirm: {credit: once, held: 500}
