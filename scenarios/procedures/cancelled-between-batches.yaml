title: A procedure commits its first batch and is then cancelled, so its error does not mean rolled back
setup: bank.sql
configs: [default]
callers: [retry, no-retry, key-before, key-after]
intents:
  interest:
    sql: CALL pay_interest()
    timeout: blocked
    faults: [cancel]
gates:
  batch: interest struck
probes:
  held: SELECT cents FROM wallets ORDER BY id
expect:
  retry, key-after: {interest: duplicate, held: 1100; 600; 400}
  no-retry, key-before: {interest: partial, held: 1000; 500; 300}
