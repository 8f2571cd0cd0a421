// database/sql with lib/pq. Usage: pay_libpq naive|keyed
//
// The naive form has no retry, and still pays twice: lib/pq reports a closed connection as driver.ErrBadConn,
// which database/sql takes as leave to send the statement again.
package main

import (
	"database/sql"
	"log"
	"os"

	_ "github.com/lib/pq"
)

const payOnce = `
WITH recorded AS (
    INSERT INTO payments (wallet_id, amount, key) VALUES (1, 100, $1) ON CONFLICT (key) DO NOTHING RETURNING amount
)
UPDATE wallets SET balance = balance + amount FROM recorded WHERE id = 1`

func naive(db *sql.DB) error {
	_, err := db.Exec("UPDATE wallets SET balance = balance + $1 WHERE id = 1", 100)
	return err
}

func keyed(db *sql.DB) (err error) {
	for try := 0; try < 3; try++ {
		if _, err = db.Exec(payOnce, os.Getenv("INDOUBT_OPERATION_ID")); err == nil {
			break
		}
	}
	return err
}

func main() {
	pay := map[string]func(*sql.DB) error{"naive": naive, "keyed": keyed}[os.Args[1]]
	db, err := sql.Open("postgres", os.Getenv("DATABASE_URL"))
	if err == nil {
		defer db.Close()
		err = pay(db)
	}
	if err != nil {
		log.Fatal(err)
	}
}
