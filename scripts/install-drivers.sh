#!/bin/sh
# Installs every toolchain that `make drivers` sweeps. Run it as root on Debian or Ubuntu.
# Usage: install-drivers.sh [PYTHON], where PYTHON is the interpreter that has indoubt (default: .venv's).
set -eu

python=${1:-$(dirname "$0")/../.venv/bin/python}
unpacked=/opt/indoubt-drivers
export DEBIAN_FRONTEND=noninteractive

apt-get update -qq
apt-get install -y -qq --no-install-recommends \
    golang-go golang-github-lib-pq-dev default-jdk-headless libpostgresql-jdbc-java
command -v node >/dev/null || apt-get install -y -qq --no-install-recommends nodejs

# Debian's node-pg refuses to install beside a Node.js from elsewhere, so it is only unpacked.
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
chmod 777 "$downloads"
(cd "$downloads" && apt-get download -qq node-pg node-split2 node-xtend node-readable-stream node-inherits \
    node-string-decoder node-safe-buffer node-util-deprecate)
mkdir -p "$unpacked"
for package in "$downloads"/*.deb; do
    dpkg-deb --extract "$package" "$unpacked"
done
chmod 755 "$unpacked"

"$python" -m pip install --quiet asyncpg 'mcp>=2.4' sqlalchemy tenacity
