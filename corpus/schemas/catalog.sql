-- Tables whose triggers, rules and foreign keys do more than a statement says.
CREATE TABLE vendors (id int PRIMARY KEY, markup int NOT NULL);
CREATE TABLE products (id int PRIMARY KEY, vendor_id int REFERENCES vendors ON DELETE CASCADE, price int NOT NULL);
CREATE TABLE shoppers (id int PRIMARY KEY);
CREATE TABLE reviews (id int PRIMARY KEY, shopper_id int NOT NULL);
CREATE TABLE coupons (id int PRIMARY KEY, retired boolean NOT NULL DEFAULT false);
CREATE TABLE banners (id int PRIMARY KEY, slogan text NOT NULL);

INSERT INTO vendors VALUES (1, 0), (2, 0);
INSERT INTO products SELECT n, CASE WHEN n <= 240 THEN 1 ELSE 2 END, 500 FROM generate_series(1, 252) n;
INSERT INTO shoppers VALUES (1), (2);
INSERT INTO reviews SELECT n, 1 + n % 2 FROM generate_series(1, 14) n;
INSERT INTO coupons VALUES (1), (2);
INSERT INTO banners VALUES (1, 'spring');

CREATE FUNCTION reprice() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE products SET price = price + NEW.markup - OLD.markup WHERE vendor_id = NEW.id;
    PERFORM indoubt.gate('trigger');
    RETURN NULL;
END $$;
CREATE TRIGGER repricing AFTER UPDATE ON vendors FOR EACH ROW EXECUTE FUNCTION reprice();

CREATE FUNCTION set_markup(int, int) RETURNS int LANGUAGE sql AS $$
    UPDATE vendors SET markup = $2 WHERE id = $1 RETURNING 1
$$;

CREATE FUNCTION forget_reviews() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM reviews WHERE shopper_id = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER forgetting AFTER DELETE ON shoppers FOR EACH ROW EXECUTE FUNCTION forget_reviews();

CREATE RULE retiring AS ON DELETE TO coupons DO INSTEAD UPDATE coupons SET retired = true WHERE id = OLD.id;

CREATE FUNCTION evict_pages() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('evictions', id::text) FROM products;
    RETURN NULL;
END $$;
CREATE TRIGGER evicting AFTER UPDATE ON banners FOR EACH ROW EXECUTE FUNCTION evict_pages();
