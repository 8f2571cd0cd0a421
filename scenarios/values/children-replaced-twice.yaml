title: The retry deletes the first attempt's rows, and inserts them again under new serials
setup: values.sql
configs: [default]
intents:
  relabel:
    sql:
      - BEGIN
      - DELETE FROM stickers WHERE deal_id = 1
      - INSERT INTO stickers (deal_id, caption) VALUES (1, 'gold'), (1, 'silver')
      - COMMIT
    faults: [drop-reply]
probes:
  captions: SELECT caption FROM stickers ORDER BY id
expect:
  all: {relabel: once, captions: gold; silver}
