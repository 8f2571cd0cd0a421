title: A rule turns a delete into a stamp, and the row is still there
setup:
  - values.sql
  - CREATE RULE keeping AS ON DELETE TO vouchers DO INSTEAD UPDATE vouchers SET used_at = now() WHERE id = OLD.id
configs: [default]
intents:
  remove:
    sql: DELETE FROM vouchers WHERE id = 1
    claims: {vouchers: {delete: 1}}
probes:
  left: SELECT count(*), count(used_at) FROM vouchers
expect:
  all: {remove: misreported, left: "5, 1"}
