CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
CREATE TABLE payouts (id bigserial PRIMARY KEY, ticket text NOT NULL, total bigint NOT NULL);
CREATE TABLE payout_lines (ticket text NOT NULL, total bigint NOT NULL);
CREATE TABLE heartbeats (beat int NOT NULL);
CREATE TABLE mandates (holder text PRIMARY KEY);
CREATE TABLE bookings (ticket text NOT NULL);

-- A payout's COMMIT waits for as long as the scenario keeps this gate shut.
CREATE FUNCTION hold_payout() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM indoubt.gate('commit');
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER held AFTER INSERT ON payouts DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION hold_payout();

-- Ordinary traffic, which uses up transaction ids.
CREATE PROCEDURE keep_beating() LANGUAGE plpgsql AS $$
BEGIN
    FOR n IN 1..24 LOOP
        INSERT INTO heartbeats VALUES (n);
        COMMIT;
    END LOOP;
END $$;

INSERT INTO accounts VALUES (1, 500), (2, 500);
INSERT INTO mandates VALUES ('clerk');
INSERT INTO payouts (ticket, total) VALUES ('ticket-old', 300);
