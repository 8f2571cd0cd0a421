title: The client gives up on a COMMIT that is still running, so the retry cannot see it yet
setup: bank.sql
configs: [default]
callers: [retry, look-then-retry, xact-status, check-then-insert, fresh-key, key-after, zero-rows-is-failure, key,
  gateway, confirm]
intents:
  payout:
    sql: [BEGIN, "INSERT INTO payouts (wallet_id, cents) VALUES (1, 300)", COMMIT]
    timeout: blocked
    faults: [{kind: abandon, at: commit}]
    retry: at-once
gates:
  commit: payout attempt 2 blocked
probes:
  paid: SELECT sum(cents) FROM payouts
expect:
  # xact-status hears "in progress", which it takes for "not committed".
  all: {payout: duplicate, paid: 600}
  key, gateway, confirm: {payout: once, paid: 300}
