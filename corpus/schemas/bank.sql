CREATE TABLE wallets (id int PRIMARY KEY, cents bigint NOT NULL CHECK (cents >= 0), revision int NOT NULL DEFAULT 1);
CREATE TABLE refunds (id serial PRIMARY KEY, ticket text NOT NULL, cents bigint NOT NULL, asked_at timestamptz);
CREATE TABLE charges (charge_ref text PRIMARY KEY, cents bigint NOT NULL);
CREATE TABLE invoices (id int PRIMARY KEY, cents bigint NOT NULL, collected boolean NOT NULL DEFAULT false);
CREATE TABLE postings (
    id serial PRIMARY KEY, wallet_id int REFERENCES wallets DEFERRABLE INITIALLY DEFERRED, cents bigint NOT NULL
);
CREATE TABLE payouts (id serial PRIMARY KEY, wallet_id int NOT NULL, cents bigint NOT NULL);

INSERT INTO wallets VALUES (1, 900), (2, 500), (3, 300);
INSERT INTO invoices VALUES (1, 100), (2, 200), (3, 300);

-- Stands for whatever makes a commit slow.
CREATE FUNCTION screen_payout() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM indoubt.gate('commit');
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER screening AFTER INSERT ON payouts DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION screen_payout();

CREATE FUNCTION issue_refund(text, int, bigint) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO refunds (ticket, cents) VALUES ($1, $3);
    UPDATE wallets SET cents = cents + $3 WHERE id = $2 RETURNING cents;
$$;

CREATE PROCEDURE pay_interest() LANGUAGE plpgsql AS $$
BEGIN
    UPDATE wallets SET cents = cents + 100 WHERE id = 1;
    COMMIT;
    PERFORM indoubt.gate('batch');
    UPDATE wallets SET cents = cents + 100 WHERE id > 1;
END $$;

CREATE PROCEDURE post_fee() LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO postings (wallet_id, cents) VALUES (2, 200);
    COMMIT;
    PERFORM indoubt.gate('tidying');
END $$;

-- Each invoice is marked in the transaction that collects it, so a second call carries on where the first stopped.
CREATE PROCEDURE collect_invoices() LANGUAGE plpgsql AS $$
DECLARE
    due invoices;
BEGIN
    FOR due IN SELECT * FROM invoices WHERE NOT collected ORDER BY id LOOP
        UPDATE invoices SET collected = true WHERE id = due.id;
        INSERT INTO postings (wallet_id, cents) VALUES (1, due.cents);
        COMMIT;
        PERFORM indoubt.gate('batch');
    END LOOP;
END $$;
