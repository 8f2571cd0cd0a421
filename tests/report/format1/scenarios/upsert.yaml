title: An upsert adds again, which the release misnamed
setup: |
  CREATE TABLE t (id int PRIMARY KEY, n int, at timestamptz);
  INSERT INTO t VALUES (1, 0), (2, 0);
configs: [default]
intents:
  it:
    sql: INSERT INTO t VALUES (3, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1
    faults: [drop-reply]
