# What `--seed` changes in the bundled scenarios and schemas, wherever it stands as a whole word.
# A name here must never be used as an SQL keyword or a built-in, and an amount never as a count or an id.
names: [accounts, balance, requests, request_id]
amounts: [100, 500, 600, 700]
