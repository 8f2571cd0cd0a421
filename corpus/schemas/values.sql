-- Rows that hold stamps, uuids, tokens and JSON, where the number of changes does not show whether a repeat did harm.
CREATE TABLE wallets (id int PRIMARY KEY, balance numeric NOT NULL, touched_at timestamptz);
CREATE TABLE orders (id bigserial PRIMARY KEY, total numeric NOT NULL, order_ref text, shard int, placed_at text);
CREATE TABLE outbox (id bigserial PRIMARY KEY, envelope jsonb NOT NULL);
CREATE TABLE meters (id int PRIMARY KEY, metered int NOT NULL);
CREATE TABLE logins (id int PRIMARY KEY, valid_until timestamptz, seen_at timestamp, bearer text, extras jsonb);
CREATE TABLE vouchers (id int PRIMARY KEY, used_at timestamptz);
CREATE TABLE milestones (id uuid PRIMARY KEY, next_milestone uuid, step_number int NOT NULL);
CREATE TABLE deals (id int PRIMARY KEY, milestone uuid NOT NULL);
CREATE TABLE stickers (id bigserial PRIMARY KEY, deal_id int NOT NULL REFERENCES deals, caption text NOT NULL);

INSERT INTO wallets VALUES (1, 500, NULL);
INSERT INTO logins VALUES (1, NULL, NULL, 'basic', '{"happenings": []}');
INSERT INTO vouchers SELECT n, NULL FROM generate_series(1, 5) n;
INSERT INTO milestones SELECT md5(n::text)::uuid, md5((n + 1)::text)::uuid, n FROM generate_series(1, 5) n;
INSERT INTO deals VALUES (1, md5('1')::uuid);
INSERT INTO stickers (deal_id, caption) VALUES (1, 'basic');
