title: INSERT WHERE NOT EXISTS runs twice at once, and neither snapshot holds the other's row
setup: bank.sql
configs: [default]
callers: [retry, key-after, key, confirm]
intents:
  refund:
    sql: |
      INSERT INTO refunds (ticket, cents) SELECT 'tk7302', 400
      WHERE NOT EXISTS (SELECT FROM refunds WHERE ticket = 'tk7302') AND indoubt.gate('write')
    timeout: blocked
    faults: [abandon]
    retry: at-once
gates:
  write: refund attempt 2 blocked
probes:
  refunded: SELECT sum(cents) FROM refunds
expect:
  retry, key-after: {refund: duplicate, refunded: 800}
  key, confirm: {refund: once, refunded: 400}
