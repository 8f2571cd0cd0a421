title: The first debit commits unheard, so the retry finds too little money and reports failure
setup: bank.sql
configs: [default]
callers: [retry, gateway, confirm]
intents:
  debit:
    sql: UPDATE wallets SET cents = cents - 200 WHERE id = 3
    faults: [drop-reply]
probes:
  left: SELECT cents FROM wallets WHERE id = 3
expect:
  all: {debit: once, left: 100}
  retry: {debit: unreported}
