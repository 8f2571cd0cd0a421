title: The first attempt calls a function, and the retry writes out what the function does
setup: bank.sql
configs: [default]
callers: [retry, content-key, confirm]
intents:
  refund:
    sql: SELECT issue_refund('tk7302', 3, 200)
    reworded:
      - BEGIN
      - INSERT INTO refunds (cents, ticket) VALUES (200, 'tk7302')
      - UPDATE wallets AS w SET cents = 200 + w.cents WHERE w.id = 3
      - COMMIT
    faults: [drop-reply]
probes:
  held: SELECT cents FROM wallets WHERE id = 3
expect:
  retry, content-key: {refund: duplicate, held: 700}
  confirm: {refund: once, held: 500}
