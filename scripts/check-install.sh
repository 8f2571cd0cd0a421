#!/bin/sh
# Installs indoubt from a built wheel and from a git URL, each into a new environment outside the checkout, and uses it.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$checkout/.venv/bin/python" -m pip wheel --quiet --no-deps --wheel-dir dist "$checkout"
python3 - dist/*.whl <<'PYTHON'
import sys, zipfile
names = zipfile.ZipFile(sys.argv[1]).namelist()
assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"indoubt"}, "one top-level name"
assert "indoubt/py.typed" in names and not any("__pycache__" in name for name in names)
PYTHON

echo 'CREATE TABLE credits (amount int)' >schema.sql
cat >credit.py <<'PYTHON'
import os, psycopg
for _ in range(2):
    try:
        psycopg.connect(os.environ["DATABASE_URL"], autocommit=True).execute("INSERT INTO credits VALUES (100)")
        break
    except psycopg.OperationalError:
        pass
PYTHON

for source in "$work"/dist/*.whl "git+file://$checkout"; do
    rm -rf env results
    python3 -m venv env
    env/bin/pip install --quiet --constraint "$checkout/constraints.txt" "$source"
    env/bin/indoubt bench -k lost-reply-credit | grep '4 duplicates'
    status=0
    env/bin/indoubt sweep --quick --setup schema.sql --out results/sweep -- env/bin/python credit.py >/dev/null || status=$?
    [ "$status" = 1 ]
    grep -q '"duplicate"' results/sweep/sweep.json
    test -s results/latest/report.html
    echo "installs and runs: $source"
done
