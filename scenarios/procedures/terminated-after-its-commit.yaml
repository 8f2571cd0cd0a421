title: A procedure has committed all its work when its backend is terminated
setup: bank.sql
configs: [default]
callers: [retry, no-retry, look-then-retry]
intents:
  fee:
    sql: CALL post_fee()
    look: SELECT 1 FROM postings WHERE wallet_id = 2
    timeout: blocked
    faults: [{kind: terminate, when: timeout}]
gates:
  tidying: fee struck
probes:
  posted: SELECT count(*) FROM postings
expect:
  retry: {fee: duplicate, posted: 2}
  no-retry: {fee: unreported, posted: 1}
  look-then-retry: {fee: once, posted: 1}
