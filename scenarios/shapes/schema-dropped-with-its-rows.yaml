title: A clean-up drops a schema that still holds rows, and reports only its own note
setup:
  - values.sql
  - CREATE SCHEMA attic; CREATE TABLE attic.refunds AS SELECT generate_series(1, 3) AS id
configs: [default]
intents:
  tidy:
    sql: [BEGIN, DROP SCHEMA attic CASCADE, "INSERT INTO meters VALUES (1, 100)", COMMIT]
    claims: {meters: {insert: 1}}
probes:
  gone: SELECT to_regclass('attic.refunds') IS NULL
expect:
  all: {tidy: misreported, gone: t}
