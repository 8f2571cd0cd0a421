title: A commit that waits for its standby is cancelled, succeeds with a warning, and is gone after promotion
setup: history.sql
configs: [default]
callers: [key, confirm]
standby: [synchronous, cut-off]
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    timeout: blocked
    faults: [{kind: cancel, at: commit}]
    afterwards: failover
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  key: {credit: lost, balance: 500}
  confirm: {credit: in-doubt, balance: 500}
