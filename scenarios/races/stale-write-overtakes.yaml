title: An abandoned attempt sets a value again after a newer write has replaced it
setup: shop.sql
configs: [default]
callers: [retry, look-then-retry, confirm]
intents:
  upgrade:
    sql: UPDATE memberships SET tier = 'silver' WHERE id = 1 AND indoubt.gate('write')
    look: SELECT 1 FROM memberships WHERE tier = 'silver'
    # Only the first attempt is slow.
    reworded: UPDATE memberships SET tier = 'silver' WHERE id = 1
    timeout: blocked
    faults: [abandon]
    retry: at-once
  upgrade-again:
    sql: UPDATE memberships SET tier = 'gold' WHERE id = 1
    caller: no-retry
    start: upgrade reported
gates:
  write: upgrade-again settled
probes:
  level: SELECT tier FROM memberships
expect:
  # Setting a value is safe to repeat only while nothing comes in between.
  all: {upgrade: duplicate, upgrade-again: once, level: silver}
  # The first attempt outlasts its patience, and then rolls back.
  confirm: {upgrade: in-doubt, level: gold}
