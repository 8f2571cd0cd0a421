title: Three attempts fail in three ways before anything commits
setup: bank.sql
configs: [default]
callers: [retry, confirm]
intents:
  credit:
    sql: UPDATE wallets SET cents = cents + 300 WHERE id = 2
    faults: [drop-request, {kind: error, sqlstate: 40P01}, terminate]
probes:
  held: SELECT cents FROM wallets WHERE id = 2
expect:
  all: {credit: once, held: 800}
