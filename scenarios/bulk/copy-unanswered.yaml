title: COPY loads its rows, the reply is lost, and the file is loaded again
setup: shop.sql
configs: [default]
callers: [retry, fresh-key, confirm]
intents:
  import:
    sql:
      sql: COPY orders (buyer, sku, qty) FROM STDIN (FORMAT csv)
      data: |
        ada,bolt,100
        grace,washer,200
        edsger,bolt,100
    faults: [drop-reply]
probes:
  loaded: SELECT count(*), sum(qty) FROM orders
expect:
  retry, fresh-key: {import: duplicate, loaded: "6, 800"}
  confirm: {import: once, loaded: "3, 400"}
