title: The time goes in the commit, where statement_timeout does not fire
setup: bank.sql
configs: [statement-timeout]
callers: [retry, fresh-key, confirm]
intents:
  payout:
    sql: INSERT INTO payouts (wallet_id, cents) VALUES (3, 200)
    timeout: 600ms
    faults: [{kind: kill, at: commit}]
gates:
  commit: payout struck
probes:
  paid: SELECT sum(cents) FROM payouts
expect:
  retry, fresh-key: {payout: duplicate, paid: 400}
  confirm: {payout: once, paid: 200}
