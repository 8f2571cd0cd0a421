title: The retry's DELETE starts before the first attempt commits, so both sets of rows stay
setup: values.sql
configs: [default]
intents:
  relabel:
    sql: |
      DELETE FROM stickers WHERE deal_id = 1;
      INSERT INTO stickers (deal_id, caption) SELECT 1, unnest(ARRAY['gold', 'silver']) WHERE indoubt.gate('write')
    timeout: blocked
    faults: [abandon]
    retry: at-once
gates:
  write: relabel attempt 2 blocked
probes:
  captions: SELECT caption FROM stickers ORDER BY id
expect:
  all: {relabel: duplicate, captions: gold; silver; gold; silver}
