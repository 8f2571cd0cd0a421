title: A rolled-back attempt uses up a serial, so the order's reference is made from the next one
setup: values.sql
configs: [default]
callers: [retry, key]
intents:
  order:
    sql:
      - BEGIN
      - INSERT INTO orders (total) VALUES (100)
      - UPDATE orders SET order_ref = 'ORD-' || id WHERE order_ref IS NULL
      - INSERT INTO outbox (envelope) SELECT jsonb_build_object('order', id, 'cents', total) FROM orders
      - COMMIT
    faults: [drop-request]
probes:
  placed: SELECT order_ref, envelope ->> 'order' FROM orders, outbox
expect:
  all: {order: once, placed: "ORD-2, 2"}
