-- Each program pays 100 into wallet 1, once.
CREATE TABLE wallets (id int PRIMARY KEY, balance bigint NOT NULL);
CREATE TABLE payments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    wallet_id int NOT NULL REFERENCES wallets,
    amount bigint NOT NULL,
    key text UNIQUE,
    paid_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO wallets VALUES (1, 0);
