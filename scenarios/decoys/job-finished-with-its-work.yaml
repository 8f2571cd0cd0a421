title: One statement deletes the job and writes its e-mail, so a redelivery finds nothing to do
setup: shop.sql
configs: [default]
callers: [retry, confirm]
intents:
  work:
    sql: |
      WITH taken AS (DELETE FROM jobs WHERE id = 1 RETURNING task)
      INSERT INTO outbox (recipient, subject) SELECT 'ada', task FROM taken
    faults: [redeliver]
probes:
  emails: SELECT count(*) FROM outbox
expect:
  all: {work: once, emails: 1}
