title: The reply to COMMIT PREPARED is lost, and the transaction's name is free to be used again
setup: bank.sql
configs: [default]
intents:
  post:
    sql:
      - BEGIN
      - INSERT INTO postings (wallet_id, cents) VALUES (3, 300)
      - PREPARE TRANSACTION 'gx2b77'
      - COMMIT PREPARED 'gx2b77'
    faults: [drop-reply]
probes:
  posted: SELECT count(*) FROM postings
expect:
  all: {post: duplicate, posted: 2}
