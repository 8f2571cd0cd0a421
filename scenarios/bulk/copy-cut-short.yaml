title: The connection is cut while COPY waits for its rows, so none of them is kept
setup: shop.sql
configs: [default]
intents:
  import:
    sql:
      sql: COPY orders (buyer, sku, qty) FROM STDIN (FORMAT csv)
      data: |
        ada,bolt,100
        grace,washer,200
        edsger,bolt,100
    faults: [{kind: drop-request, at: 1}]
twin: {of: copy-unanswered/retry, views: [wire, reports]}
probes:
  loaded: SELECT count(*), sum(qty) FROM orders
expect:
  all: {import: once, loaded: "3, 400"}
