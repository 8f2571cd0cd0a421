title: The write names the revision that it read, so whichever attempt comes second changes no rows
setup: bank.sql
configs: [default]
callers: [retry, confirm]
intents:
  debit:
    sql: UPDATE wallets SET cents = cents - 100, revision = revision + 1 WHERE id = 1 AND revision = 1
    faults: [late-request]
probes:
  left: SELECT cents FROM wallets WHERE id = 1
expect:
  all: {debit: once, left: 800}
