title: A procedure marks each row as it commits it, so its retry does only the rest
setup: bank.sql
configs: [default]
callers: [retry, look-then-retry]
intents:
  collect:
    sql: CALL collect_invoices()
    look: SELECT 1 FROM postings
    timeout: blocked
    faults: [cancel]
gates:
  batch: collect struck
probes:
  total: SELECT sum(cents) FROM postings
expect:
  retry: {collect: once, total: 600}
  # It takes the first batch's row for the whole.
  look-then-retry: {collect: partial, total: 100}
