CREATE SCHEMA depot;
CREATE TABLE members (card int PRIMARY KEY, fines numeric(8, 2) NOT NULL, barred boolean NOT NULL DEFAULT false, seen timestamptz);
CREATE TABLE loans (serial bigserial PRIMARY KEY, card int NOT NULL, title text NOT NULL, lent timestamptz DEFAULT now());
CREATE TABLE holds (ticket text PRIMARY KEY, card int NOT NULL, until timestamptz);
CREATE TABLE notices (ref uuid DEFAULT gen_random_uuid(), body text);
CREATE TABLE depot."Shelves" (place text PRIMARY KEY, copies int NOT NULL, state text NOT NULL DEFAULT 'idle');
CREATE TABLE repairs (number int PRIMARY KEY, taken boolean NOT NULL DEFAULT false);
CREATE TABLE favourites (n serial PRIMARY KEY, card int, title text);

INSERT INTO members SELECT card, 20 FROM generate_series(1, 60) card;
INSERT INTO depot."Shelves" VALUES ('east', 30), ('west', 30);
INSERT INTO repairs SELECT generate_series(1, 6);
INSERT INTO favourites (card, title) VALUES (1, 'Emma');

CREATE FUNCTION fine(who int, amount numeric) RETURNS void LANGUAGE sql AS $$
    UPDATE members SET fines = fines + amount WHERE card = who
$$;

CREATE PROCEDURE fine_three() LANGUAGE plpgsql AS $$
BEGIN
    FOR who IN 41..43 LOOP
        UPDATE members SET fines = fines + 1 WHERE card = who;
        COMMIT;
    END LOOP;
END $$;
