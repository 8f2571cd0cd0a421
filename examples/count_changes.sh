#!/bin/sh
# A live checker: it reads the WAL through a slot of its own, and flags more changes than the callers reported.
#
#     indoubt bench -k slow-credit --checker 'cmd:count_changes=sh examples/count_changes.sh'
set -eu

ask() {
    psql "$CORPUS_DSN" --no-psqlrc --quiet --no-align --tuples-only -v ON_ERROR_STOP=1 \
        -v slot="watch_$CORPUS_SCENARIO" -v report="$(cat "$CORPUS_REPORT")"
}

case $1 in
before)
    ask <<'SQL'
SELECT FROM pg_create_logical_replication_slot(:'slot', 'test_decoding');
SQL
    ;;
after)
    # A failover or a restore takes the slot away.
    if [ "$(echo "SELECT count(*) FROM pg_replication_slots WHERE slot_name = :'slot'" | ask)" != 1 ]; then
        echo '{"flag": "unverifiable", "notes": ["the slot has gone with its server"]}'
        exit
    fi
    ask <<'SQL'
WITH committed AS (
    SELECT found[1] AS name, lower(found[2]) AS op, count(*) AS times
    FROM pg_logical_slot_get_changes(:'slot', NULL, NULL),
         regexp_match(data, '^table (\S+): (INSERT|UPDATE|DELETE):') AS found
    WHERE found IS NOT NULL
    GROUP BY name, op
), tables AS (
    SELECT name, jsonb_object_agg(op, times) AS ops FROM committed GROUP BY name
), excess AS (
    SELECT format('%s: %s %ss, %s reported', name, times, op, reported) AS note
    FROM committed, CAST(:'report'::jsonb -> 'changes' -> name ->> op AS int) AS reported
    WHERE times > reported
)
SELECT jsonb_build_object(
    'flag', CASE WHEN count(*) > 0 THEN 'after' ELSE 'none' END,
    'notes', coalesce(jsonb_agg(note), '[]'),
    'effect', jsonb_build_object('changes', (SELECT jsonb_object_agg(name, ops) FROM tables))
) FROM excess;
SELECT FROM pg_drop_replication_slot(:'slot');
SQL
    ;;
esac
