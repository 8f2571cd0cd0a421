title: A transfer in autocommit fails at its second step, and is reported as not having happened
setup: bank.sql
configs: [default]
callers: [no-retry, confirm]
intents:
  transfer:
    sql:
      - UPDATE wallets SET cents = cents + 400 WHERE id = 2
      - UPDATE wallets SET cents = cents - 400 WHERE id = 3
    claims: {wallets: {update: 2}}
probes:
  held: SELECT cents FROM wallets WHERE id > 1 ORDER BY id
expect:
  no-retry: {transfer: partial, held: 900; 300}
  # It makes one transaction of the two.
  confirm: {transfer: none, held: 500; 300}
