title: An ALTER is repeated, which cannot be judged
setup: |
  CREATE TABLE t (id int PRIMARY KEY, n int, at timestamptz);
  INSERT INTO t VALUES (1, 0), (2, 0);
configs: [default]
intents:
  it:
    sql: ALTER TABLE t ALTER n TYPE int USING n * 100
    faults: [drop-reply]
