title: Three attempts are given up on, and all are still waiting when the fourth arrives
setup: shop.sql
configs: [default]
callers: [retry, look-then-retry, confirm]
intents:
  enqueue:
    sql: INSERT INTO jobs (task) SELECT 'backfill' WHERE indoubt.gate('write')
    look: SELECT 1 FROM jobs WHERE task = 'backfill'
    timeout: blocked
    faults: [abandon, kill, abandon]
    retry: at-once
gates:
  write: enqueue attempt 4 blocked
probes:
  enqueued: SELECT count(*) FROM jobs WHERE task = 'backfill'
expect:
  all: {enqueue: duplicate, enqueued: 4}
  # It waits for the first attempt until its patience runs out, and sends no second.
  confirm: {enqueue: in-doubt, enqueued: 0}
