title: The connection is reset before the server has the last request
setup: shop.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  enqueue:
    sql: {sql: INSERT INTO jobs (task) VALUES ($1), params: [backfill]}
    faults: [{kind: drop-request, cut: reset}]
probes:
  enqueued: SELECT count(*) FROM jobs WHERE task = 'backfill'
expect:
  all: {enqueue: once, enqueued: 1}
  no-retry: {enqueue: in-doubt, enqueued: 0}
  # The last request of key-before is the effect, and that of key-after is the key.
  key-before: {enqueue: lost, enqueued: 0}
  key-after: {enqueue: duplicate, enqueued: 2}
