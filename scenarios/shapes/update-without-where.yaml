title: An update meant for one row has no WHERE clause
setup: bank.sql
configs: [default]
intents:
  credit:
    sql: UPDATE wallets SET cents = cents + 100
    claims: {wallets: {update: 1}}
probes:
  held: SELECT cents FROM wallets ORDER BY id
expect:
  # More than was meant, but by one attempt, so it is no duplicate.
  all: {credit: misreported, held: 1000; 600; 400}
