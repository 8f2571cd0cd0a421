title: The server commits, the standby has it, and the standby takes over before the reply
setup: history.sql
configs: [default]
callers: [retry, key, confirm]
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    faults: [failover]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  retry: {credit: duplicate, balance: 700}
  key, confirm: {credit: once, balance: 600}
