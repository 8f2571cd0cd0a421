title: The model sends the same statement again with other spacing, other case and a comment
setup: bank.sql
configs: [default]
callers: [retry, content-key, key, gateway, confirm]
intents:
  credit:
    sql: UPDATE wallets SET cents = cents + 100 WHERE id = 3
    reworded: |
      -- trying again
      update wallets
         set cents=cents+100
       where id=3;
    faults: [drop-reply]
probes:
  held: SELECT cents FROM wallets WHERE id = 3
expect:
  retry, content-key: {credit: duplicate, held: 500}
  key, confirm: {credit: once, held: 400}
  # The same key with another request is a conflict, which says nothing of the first attempt.
  gateway: {credit: in-doubt, held: 400}
