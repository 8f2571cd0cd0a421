title: The retry carries a new timestamp, so neither its text nor its row equals the first
setup: bank.sql
configs: [default]
callers: [retry, content-key, confirm]
intents:
  refund:
    sql: INSERT INTO refunds (ticket, cents, asked_at) VALUES ('tk4410', 200, '2024-05-06 09:15:02+00')
    reworded: INSERT INTO refunds (ticket, cents, asked_at) VALUES ('tk4410', 200, '2024-05-06 09:15:33+00')
    faults: [drop-reply]
probes:
  refunded: SELECT sum(cents) FROM refunds
expect:
  retry, content-key: {refund: duplicate, refunded: 400}
  confirm: {refund: once, refunded: 200}
