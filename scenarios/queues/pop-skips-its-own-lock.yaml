title: SKIP LOCKED lets the retry step past its own first attempt and delete a second job
setup: shop.sql
configs: [default]
callers: [retry, check-then-insert, key, confirm]
intents:
  pop:
    sql:
      - BEGIN
      - DELETE FROM jobs WHERE id = (SELECT id FROM jobs ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING task
      - COMMIT
    faults: [late-request]
probes:
  waiting: SELECT task FROM jobs ORDER BY id
expect:
  retry, check-then-insert: {pop: duplicate, waiting: thumbnail}
  key, confirm: {pop: once, waiting: transcode; thumbnail}
