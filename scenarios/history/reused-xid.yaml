title: After a failover, pg_xact_status says "committed" of somebody else's transaction with the same id
setup: history.sql
configs: [default]
callers: [xact-status, confirm]
standby: cut-off
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    faults: [failover]
    retry: traffic settled
  traffic:
    sql: CALL keep_beating()
    start: credit struck
    caller: no-retry
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  xact-status: {credit: lost, traffic: once, balance: 500}
  confirm: {credit: once, traffic: once, balance: 600}
