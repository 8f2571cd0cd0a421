title: The client stops waiting but stays connected, so no check finds it gone
setup: accounts.sql
configs: [connection-check, keepalive]
callers: [retry, confirm]
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 200 WHERE id = 1 AND slow(1000)
    timeout: 300ms
    faults: [abandon]
probes:
  balance: SELECT balance FROM accounts WHERE id = 1
expect:
  retry: {credit: duplicate, balance: 900}
  confirm: {credit: once, balance: 700}
