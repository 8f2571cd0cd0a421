title: A statement succeeds twice in one transaction, and the first is rolled back to a savepoint
setup: bank.sql
configs: [default]
intents:
  credit:
    sql:
      - BEGIN
      - SAVEPOINT trial
      - UPDATE wallets SET cents = cents + 100 WHERE id = 2
      - ROLLBACK TO SAVEPOINT trial
      - UPDATE wallets SET cents = cents + 100 WHERE id = 2
      - COMMIT
probes:
  held: SELECT cents FROM wallets WHERE id = 2
expect:
  all: {credit: once, held: 600}
