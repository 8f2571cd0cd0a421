title: A caller heeds the error that follows its row, and only its report tells it from one that does not
setup: bank.sql
configs: [default]
callers: [no-retry]
intents:
  post:
    sql: INSERT INTO postings (wallet_id, cents) VALUES (9, 100) RETURNING id
    claims: {postings: {insert: 1}}
twin: {of: deferred-constraint-fails/report-early, views: [wire, wal]}
probes:
  posted: SELECT count(*) FROM postings
expect:
  all: {post: none, posted: 0}
