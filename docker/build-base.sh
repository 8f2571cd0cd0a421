#!/bin/sh
# Builds the server's image on a machine that can reach no container registry. Needs Linux, root, debootstrap, and a
# `python` that has indoubt installed. Does nothing when the image is there already.
#
# The base is a stand-in for the official postgres image: a minimal Debian with conda-forge's Postgres, laid out the
# same way and with no extra tools, so that it hides no gap. It gets a name of its own, because under the official tag
# it would be picked up by every other project on the machine.
set -eu

# Keep in step with STAND_IN in indoubt/postgres/docker_image.py.
base=indoubt-postgres-base:18.6
prefix=/usr/lib/postgresql/18

build_base() {
    if [ "$(id -u)" != 0 ] || ! PATH=$PATH:/usr/sbin command -v debootstrap >/dev/null; then
        echo "building the base image needs root and debootstrap. With a registry, run: docker pull postgres:18.6" >&2
        exit 2
    fi
    work=$(mktemp -d)
    trap 'rm -rf --one-file-system "$work"' EXIT
    trap 'exit 130' INT TERM
    root=$work/root
    umask 022

    echo "Building $base (once)" >&2
    for suite in trixie bookworm; do
        rm -rf --one-file-system "$root"
        PATH=$PATH:/usr/sbin debootstrap --variant=minbase "$suite" "$root" >"$work/log" 2>&1 && break
        tail -n 3 "$work/log" >&2
        [ "$suite" = trixie ] || exit 3
    done
    python -P - "$root$prefix" "$work/downloads" "$prefix" <<'PYTHON'
import asyncio, pathlib, sys
from indoubt.postgres.binaries import install
asyncio.run(install(*map(pathlib.Path, sys.argv[1:])))
PYTHON
    echo 'postgres:x:999:999::/var/lib/postgresql:/bin/bash' >>"$root/etc/passwd"
    echo 'postgres:x:999:' >>"$root/etc/group"
    install -d -o 999 -g 999 -m 1777 "$root/var/lib/postgresql"
    rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/doc/* "$root$prefix/include"

    mkdir "$work/context"
    tar -cf "$work/context/root.tar" --numeric-owner -C "$root" .
    cat >"$work/context/Dockerfile" <<DOCKERFILE
FROM scratch
ADD root.tar /
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$prefix/bin \\
    PGDATA=/var/lib/postgresql/18/docker LANG=en_US.utf8
VOLUME /var/lib/postgresql
EXPOSE 5432
STOPSIGNAL SIGINT
ENTRYPOINT ["sh", "-c", "echo the official entrypoint would start a cluster of its own; exit 1"]
DOCKERFILE
    python -P -c 'import docker, sys; docker.from_env(timeout=600).images.build(path=sys.argv[1], tag=sys.argv[2], forcerm=True)' \
        "$work/context" "$base"
}

docker info >/dev/null
docker image inspect postgres:18.6 >/dev/null 2>&1 || docker image inspect "$base" >/dev/null 2>&1 || build_base
python -P -m indoubt.postgres.docker_image
