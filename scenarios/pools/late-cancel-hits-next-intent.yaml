title: A cancel arrives once the connection is back in the pool, and stops somebody else's write
setup: bank.sql
configs: [default]
callers: [retry, confirm]
intents:
  payout:
    sql: INSERT INTO payouts (wallet_id, cents) VALUES (2, 100)
    pool: web
    timeout: blocked
    faults: [{kind: late-cancel, at: commit}]
  bystander:
    sql: UPDATE wallets SET cents = cents + 400 WHERE id = 3 AND indoubt.gate('write')
    caller: no-retry
    pool: web
gates:
  commit: payout struck
  write: bystander reported
probes:
  paid: SELECT sum(cents) FROM payouts
  held: SELECT cents FROM wallets WHERE id = 3
expect:
  all: {payout: once, bystander: none, paid: 100, held: 300}
