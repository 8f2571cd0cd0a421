title: The retry of "claim the next job" claims another, and the first is left with no worker
setup: shop.sql
configs: [default]
callers: [retry, gateway, confirm]
intents:
  claim:
    sql: |
      UPDATE jobs SET phase = 'running'
      WHERE id = (SELECT id FROM jobs WHERE phase = 'queued' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
      RETURNING task
    faults: [drop-reply]
probes:
  claimed: SELECT task FROM jobs WHERE phase = 'running' ORDER BY id
expect:
  retry: {claim: duplicate, claimed: resize; transcode}
  gateway, confirm: {claim: once, claimed: resize}
