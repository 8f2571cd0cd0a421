title: The transaction deletes its row and inserts it afresh, so two commits end as one does
setup: bank.sql
configs: [default]
callers: [retry, confirm]
intents:
  replace:
    sql:
      - BEGIN
      - DELETE FROM invoices WHERE id = 2
      - INSERT INTO invoices VALUES (2, 700)
      - COMMIT
    faults: [drop-reply]
probes:
  due: SELECT cents FROM invoices ORDER BY id
expect:
  all: {replace: once, due: 100; 700; 300}
