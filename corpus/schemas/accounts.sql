CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
CREATE TABLE requests (request_id text PRIMARY KEY);

-- Stands for whatever makes a write slow. In a WHERE clause it runs before any row is locked.
CREATE FUNCTION slow(milliseconds int) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_sleep(milliseconds / 1e3) IS NOT NULL
$$;

INSERT INTO accounts VALUES (1, 500);
