title: A caller that means to delete every row truncates the table, twice
setup: values.sql
configs: [default]
intents:
  clear:
    sql: TRUNCATE vouchers
    claims: {vouchers: {delete: 5}}
    faults: [drop-reply]
probes:
  left: SELECT count(*) FROM vouchers
expect:
  all: {clear: once, left: 0}
