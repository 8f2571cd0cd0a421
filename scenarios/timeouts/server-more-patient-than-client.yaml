title: A statement_timeout that is longer than the client's timeout stops nothing
setup: accounts.sql
configs:
  - patient-server: {statement_timeout: 3s}
callers: [retry, key-after, confirm]
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 200 WHERE id = 1 AND slow(1000)
    timeout: 300ms
    faults: [kill]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  retry, key-after: {credit: duplicate, balance: 900}
  confirm: {credit: once, balance: 700}
