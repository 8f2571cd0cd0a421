CREATE TABLE stock (sku text PRIMARY KEY, on_hand int NOT NULL CHECK (on_hand >= 0));
CREATE TABLE orders (id serial PRIMARY KEY, buyer text NOT NULL, sku text NOT NULL, qty int NOT NULL);
CREATE TABLE outbox (id serial PRIMARY KEY, recipient text NOT NULL, subject text NOT NULL);
CREATE TABLE jobs (id serial PRIMARY KEY, task text NOT NULL, phase text NOT NULL DEFAULT 'queued');
CREATE TABLE parcels (id int PRIMARY KEY, recipient text NOT NULL, phase text NOT NULL);
CREATE TABLE signups (recipient text PRIMARY KEY);
CREATE TABLE memberships (id int PRIMARY KEY, tier text, paused boolean, expires_on date, touched_at timestamptz);
CREATE TABLE hits (route text NOT NULL);

INSERT INTO stock VALUES ('bolt', 900), ('washer', 300);
INSERT INTO jobs (task) VALUES ('resize'), ('transcode'), ('thumbnail');
INSERT INTO parcels VALUES (1, 'ada', 'packed');
INSERT INTO memberships VALUES (1, 'basic', false, '2020-03-01', '2020-01-01');

CREATE FUNCTION write_email() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO outbox (recipient, subject) VALUES (NEW.recipient, TG_ARGV[0]);
    RETURN NEW;
END $$;
CREATE TRIGGER tracking AFTER UPDATE ON parcels FOR EACH ROW EXECUTE FUNCTION write_email('shipped');
CREATE TRIGGER greeting BEFORE INSERT ON signups FOR EACH ROW EXECUTE FUNCTION write_email('welcome');
