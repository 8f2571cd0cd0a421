title: An upsert reports three new rows, and two of them overwrite old ones
setup: bank.sql
configs: [default]
intents:
  bill:
    sql: |
      INSERT INTO invoices VALUES (2, 600), (3, 700), (4, 800)
      ON CONFLICT (id) DO UPDATE SET cents = excluded.cents
    claims: {invoices: {insert: 3}}
probes:
  due: SELECT cents FROM invoices ORDER BY id
expect:
  all: {bill: misreported, due: 100; 600; 700; 800}
