title: Only the retry arrives
setup: |
  CREATE TABLE t (id int PRIMARY KEY, n int, at timestamptz);
  INSERT INTO t VALUES (1, 0), (2, 0);
configs: [default]
intents:
  it:
    sql: INSERT INTO t VALUES (3, 0, now())
    faults: [drop-request]
