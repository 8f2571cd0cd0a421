title: The key is found, but it was stored for a different write
setup: history.sql
configs: [default]
callers: [key, confirm]
intents:
  earlier:
    sql: INSERT INTO payouts (ticket, total) VALUES ('ticket-other', 400)
    key: batch-key
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    key: batch-key
    faults: [{kind: drop-reply, at: key}]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  key: {earlier: once, credit: lost, balance: 500}
  # It reports the failure, and that is true.
  confirm: {earlier: once, credit: none, balance: 500}
