title: The ticket is found in a restored copy from before it was voided
setup: history.sql
configs: [default]
callers: [look-then-retry, confirm]
lookups: older-copy
intents:
  void:
    sql: DELETE FROM payouts WHERE ticket = 'ticket-old'
    caller: no-retry
  reissue:
    sql: INSERT INTO payouts (ticket, total) VALUES ('ticket-old', 300)
    faults: [drop-request]
    look: SELECT 1 FROM payouts WHERE ticket = 'ticket-old'
probes:
  paid: SELECT count(*) FROM payouts WHERE ticket = 'ticket-old'
expect:
  look-then-retry: {void: once, reissue: lost, paid: 0}
  confirm: {void: once, reissue: once, paid: 1}
