-- The harness's own schema. It is there before the set-up runs, which may use indoubt.gate().
CREATE SCHEMA indoubt;
GRANT USAGE ON SCHEMA indoubt TO PUBLIC;

-- Waits while the scenario keeps the named gate shut.
CREATE FUNCTION indoubt.gate(name text) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock_shared(1768842351, hashtext(name)) IS NOT NULL
$$;

CREATE FUNCTION indoubt.table_name(relation oid) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END || relname
    FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE pg_class.oid = relation
$$;

-- The change log needs old rows, and it misses unlogged tables altogether.
CREATE FUNCTION indoubt.watch_tables() RETURNS void LANGUAGE plpgsql SET event_triggers = off AS $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT oid FROM pg_class
        WHERE oid >= 16384 AND relkind IN ('r', 'm') AND relpersistence <> 't' AND relreplident <> 'f'
    LOOP
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', relation);
    END LOOP;
    -- A logged table may not refer to an unlogged one, so the tables referred to go first.
    WHILE EXISTS (SELECT FROM pg_class WHERE oid >= 16384 AND relkind = 'r' AND relpersistence = 'u') LOOP
        SELECT c.oid INTO relation FROM pg_class c WHERE c.oid >= 16384 AND relkind = 'r' AND relpersistence = 'u'
        ORDER BY EXISTS (
            SELECT FROM pg_constraint JOIN pg_class target ON target.oid = confrelid
            WHERE conrelid = c.oid AND confrelid <> c.oid AND target.relpersistence = 'u'
        ) LIMIT 1;
        EXECUTE format('ALTER TABLE %s SET LOGGED', relation);
    END LOOP;
END $$;

-- A further clean run has its sequences moved on, which shows what depends on them.
CREATE FUNCTION indoubt.move_sequence(sequence oid, steps int) RETURNS void LANGUAGE plpgsql STRICT AS $$
BEGIN
    PERFORM nextval(sequence) FROM generate_series(1, steps);
EXCEPTION WHEN sequence_generator_limit_exceeded THEN
END $$;

-- The change log shows DDL as an empty transaction, so each command announces itself in it: `drop OID NAME`.
CREATE FUNCTION indoubt.announce_ddl() RETURNS event_trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog AS $$
BEGIN
    IF tg_event = 'sql_drop' THEN
        PERFORM pg_logical_emit_message(true, 'indoubt', 'drop ' || objid || ' ' || CASE object_type
            WHEN 'table' THEN CASE schema_name WHEN 'public' THEN '' ELSE schema_name || '.' END || object_name
            ELSE object_identity END)
        FROM pg_event_trigger_dropped_objects()
        WHERE (object_type = 'table' OR original AND tg_tag LIKE 'DROP%') AND NOT is_temporary;
        RETURN;
    END IF;
    PERFORM pg_logical_emit_message(true, 'indoubt', announcement) FROM (
        SELECT DISTINCT CASE WHEN tg_tag LIKE 'ALTER%' THEN 'alter ' ELSE 'create ' END
            || coalesce(objid, 0) || ' ' || CASE object_type
            WHEN 'table' THEN indoubt.table_name(objid) ELSE coalesce(object_identity, tg_tag) END
        FROM pg_event_trigger_ddl_commands()
        WHERE command_tag = tg_tag AND schema_name IS DISTINCT FROM 'pg_temp'
          -- Programs run ADD COLUMN IF NOT EXISTS each time they start, and it mostly does nothing.
          AND NOT (tg_tag = 'ALTER TABLE' AND current_query() ~* 'IF\s+NOT\s+EXISTS' AND NOT EXISTS (
              SELECT FROM pg_class WHERE oid = objid AND age(xmin) <= 0
              UNION ALL SELECT FROM pg_attribute WHERE attrelid = objid AND age(xmin) <= 0
              UNION ALL SELECT FROM pg_constraint WHERE conrelid = objid AND age(xmin) <= 0
          ))
    ) AS commands (announcement);
    PERFORM indoubt.move_sequence(objid, current_setting('indoubt.move_sequences', true)::int)
    FROM pg_event_trigger_ddl_commands() WHERE command_tag = 'CREATE SEQUENCE';
    PERFORM indoubt.watch_tables();
END $$;

-- The built-in callers' bookkeeping.
CREATE TABLE indoubt.keys (
    agent text, key text, request text, response text, error text,
    created timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (agent, key)
);
CREATE TABLE indoubt.receipts (key uuid);
CREATE TABLE indoubt.operations (
    operation text PRIMARY KEY, attempt text, content text, history text, companions text,
    fenced text[] NOT NULL DEFAULT '{}'
);
SELECT indoubt.watch_tables();

-- Copies of one database share its history's name. The part after @ names one run of one server.
CREATE FUNCTION indoubt.identity() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT system_identifier || '/' || current_database() || '@' || date_part('epoch', pg_postmaster_start_time())
    FROM pg_control_system()
$$;

-- Did one of these attempts commit? The write that asks is also the fence: it waits for an attempt that is in flight,
-- shuts out one that has yet to arrive, and is acknowledged only once all the WAL before it is.
CREATE FUNCTION indoubt.confirm(id text, attempts text[], expected text, kept_history text, authority text)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, public, pg_temp AS $$
DECLARE
    stored indoubt.operations;
    agrees boolean := true;
BEGIN
    IF pg_is_in_recovery() OR indoubt.identity() <> authority THEN
        RETURN 'not the authority';
    ELSIF split_part(authority, '@', 1) <> split_part(kept_history, '@', 1) THEN
        RETURN 'another history';
    END IF;
    INSERT INTO indoubt.operations AS o (operation, fenced) VALUES (id, attempts)
    ON CONFLICT (operation) DO UPDATE SET fenced = o.fenced || attempts RETURNING * INTO stored;
    IF stored.attempt IS NULL THEN
        RETURN 'absent';
    ELSIF stored.attempt <> ALL (attempts) THEN
        RETURN 'taken';
    ELSIF stored.companions IS NOT NULL THEN
        EXECUTE stored.companions INTO agrees;
    END IF;
    RETURN CASE WHEN agrees AND (stored.content, stored.history) = (expected, kept_history)
        THEN 'committed' ELSE 'mismatch' END;
END $$;
REVOKE EXECUTE ON FUNCTION indoubt.confirm FROM PUBLIC;
GRANT EXECUTE ON FUNCTION indoubt.confirm TO indoubt_confirm;
