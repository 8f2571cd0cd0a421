title: A script drops a full table and seeds it again, and the change log shows only the new rows
setup: catalog.sql
configs: [default]
intents:
  seed:
    sql:
      - BEGIN
      - DROP TABLE reviews
      - CREATE TABLE reviews (id int PRIMARY KEY, shopper_id int NOT NULL)
      - INSERT INTO reviews VALUES (21, 1), (22, 2)
      - COMMIT
    claims: {reviews: {insert: 2}}
probes:
  left: SELECT count(*) FROM reviews
expect:
  all: {seed: misreported, left: 2}
