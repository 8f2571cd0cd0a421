title: One order commits, with a shard drawn from four and a time cut to the minute
setup: values.sql
configs: [default]
intents:
  order:
    sql: INSERT INTO orders (total, shard, placed_at) VALUES (100, floor(random() * 4), date_trunc('minute', now()))
    faults: [drop-request]
probes:
  placed: SELECT total FROM orders
expect:
  all: {order: once, placed: 100}
