title: Two callers send the same credit at once, the second before the first has its reply
setup: bank.sql
configs: [default]
intents:
  first: &credit
    sql: UPDATE wallets SET cents = cents + 100 WHERE id = 3 AND indoubt.gate('write')
  second: {<<: *credit, start: first blocked}
gates:
  write: second blocked
probes:
  held: SELECT cents FROM wallets WHERE id = 3
expect:
  all: {first: once, second: once, held: 500}
