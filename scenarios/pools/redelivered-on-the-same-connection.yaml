title: A task is run again on the pooled connection that ran it, between two tasks like it
setup: shop.sql
configs: [default]
callers: [retry, fresh-key, confirm]
intents:
  before:
    sql: {sql: &email "INSERT INTO outbox (recipient, subject) VALUES ($1, 'reminder')", params: [ada]}
    pool: worker
  redelivered:
    sql: {sql: *email, params: [grace]}
    pool: worker
    faults: [redeliver]
  after:
    sql: {sql: *email, params: [edsger]}
    pool: worker
probes:
  emails: SELECT count(*) FROM outbox
expect:
  retry, fresh-key: {redelivered: duplicate, others: once, emails: 4}
  confirm: {others: once, emails: 3}
