title: Another writer changes the same row just afterwards, and nothing is wrong
setup: bank.sql
configs: [default]
intents:
  credit:
    sql: UPDATE wallets SET cents = cents + 100 WHERE id = 2
  fee:
    sql: UPDATE wallets SET cents = cents - 400 WHERE id = 2
    start: credit reported
probes:
  held: SELECT cents FROM wallets WHERE id = 2
expect:
  all: {credit: once, fee: once, held: 200}
