title: A worker sends the e-mail, and is terminated before it marks the job as finished
setup: shop.sql
configs: [default]
callers: [retry, look-then-retry, confirm]
intents:
  work:
    sql:
      - INSERT INTO outbox (recipient, subject) VALUES ('edsger', 'thanks')
      - UPDATE jobs SET phase = 'finished' WHERE id = 1
    look: SELECT 1 FROM jobs WHERE id = 1 AND phase = 'finished'
    faults: [{kind: terminate, at: 2}]
probes:
  emails: SELECT count(*) FROM outbox
expect:
  retry, look-then-retry: {work: duplicate, emails: 2}
  confirm: {work: once, emails: 1}
