title: The reply to PREPARE TRANSACTION is lost, and the prepared transaction outlives its connection
setup: bank.sql
configs: [default]
callers: [retry, reconnect]
intents:
  post:
    sql:
      - BEGIN
      - INSERT INTO postings (wallet_id, cents) VALUES (3, 300)
      - PREPARE TRANSACTION 'gx2b77'
      - COMMIT PREPARED 'gx2b77'
    faults: [{kind: drop-reply, at: 3}]
probes:
  posted: SELECT count(*) FROM postings
expect:
  # The retry finds the name taken. Nobody commits the first attempt, and the harness rolls it back.
  retry: {post: none, posted: 0}
  # Outside a transaction the second PREPARE only warns, and COMMIT PREPARED finishes the first.
  reconnect: {post: once, posted: 1}
