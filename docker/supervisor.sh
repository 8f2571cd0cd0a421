#!/bin/sh
# Runs Postgres nodes for the harness: on the host for the embedded back end, as the container's main process for Docker.
#
#   supervisor.sh seed FILE   writes an initialised data folder, which has no password yet, to FILE as a tar
#   supervisor.sh serve       reads lines of "ID FUNCTION ARG...", runs them side by side, and answers "ID STATUS OUTPUT"
#
# Both work in the current folder. At end of input `serve` kills every node and removes that folder, so nothing outlives
# a harness that was killed. NAME.up exists for as long as the postmaster of the data folder NAME runs.

umask 077

seed() {
    initdb -D seed -U postgres --auth=reject --no-sync --no-data-checksums --wal-segsize=1 \
        --encoding=UTF8 --locale=C --locale-provider=builtin --builtin-locale=C.UTF-8 >/dev/null || return
    # Every case copies a database, and rewriting the catalogs drops their slack and their free space maps.
    # Every node copies them all, so `postgres` is made again from the result, and template0 goes.
    printf '%s\n' 'VACUUM (FULL, FREEZE)' 'ALTER DATABASE template0 IS_TEMPLATE false' 'DROP DATABASE template0' \
        'DROP DATABASE postgres' 'CREATE DATABASE postgres STRATEGY FILE_COPY' |
        alone seed template1 -c max_wal_size=2MB -c min_wal_size=2MB || return
    tar -cf "$1" -C seed . && rm -rf seed
}

# alone FOLDER DATABASE [OPTION...]: runs the SQL on standard input with no server.
alone() {
    folder=$1 database=$2
    shift 2
    postgres --single -F -D "$folder" -c exit_on_error=on -c log_checkpoints=off -c shared_buffers=4MB \
        -c dynamic_shared_memory_type=mmap "$@" "$database" >/dev/null
}

# prepare SEED PASSWORD: makes this run's template, and prints the version.
prepare() {
    mkdir template && tar -xf "$1" -C template && chmod 700 template || return
    printf 'host %s all all password\n' all replication >template/pg_hba.conf
    echo "*:*:*:postgres:$2" >passfile
    echo "ALTER ROLE postgres PASSWORD '$2'" | alone template postgres -c scram_iterations=1 || return
    postgres --version
}

create() { cp -R template "$1"; }

# backup NAME PORT
backup() {
    pg_basebackup -D "$1" -d "host=127.0.0.1 port=$2 user=postgres passfile=passfile sslmode=disable gssencmode=disable" \
        --checkpoint=fast --wal-method=fetch --no-sync --no-manifest --no-estimate-size --no-password &&
        : >"$1/server.log"
}

# write FILE [LINE...]
write() {
    file=$1
    shift
    printf '%s\n' "$@" >"$file"
}

# Sets pid, segment and state from a node's lock file, which the postmaster fills in as it starts.
inspect() {
    pid='' segment='' state=''
    { read -r pid; for _ in 2 3 4 5 6; do read -r _; done; read -r _ segment; read -r state; } <"$1/postmaster.pid"
} 2>/dev/null

# A postmaster that somebody else killed leaves its lock file, its shared memory, and any child that is busy or stopped.
bury() {
    ipcrm -m "$segment"
    for process in /proc/[0-9]*; do
        [ "$process/cwd" -ef "$1" ] && grep -qx postgres "$process/comm" && kill -s KILL "${process#/proc/}"
    done
}

start() {
    [ ! -e "$1.up" ] || return 0
    : >"$1.up"
    (
        # Symbols are bound once here, rather than again by every backend.
        LD_BIND_NOW=1 postgres -D "$1"
        inspect "$1"
        [ -z "$segment" ] || bury "$1"
        rm -f "$1/postmaster.pid" "$1.up"
    ) >>"$1/server.log" 2>&1 &
    while [ -e "$1.up" ] && [ ! -e closing ]; do
        inspect "$1"
        case $state in ready | standby) return 0 ;; esac
        sleep 0.004
    done
    tail -n 4 "$1/server.log"
    df -Pk . | { read -r _ && read -r _ _ _ free _ && [ "$free" -lt 1024 ] && echo "No space left on device"; }
    return 1
}

# Each child of a postmaster leads a session of its own, so no process group holds them.
children() {
    if [ -e /proc/self/status ]; then
        grep -ls "^PPid:.$1\$" /proc/[0-9]*/status | cut -d/ -f3
    else
        pgrep -P "$1"
    fi
}

# halt NAME FOR_CHILDREN FOR_POSTMASTER: sends the two signals while the postmaster cannot react, and waits for its exit.
halt() {
    sent='' tries=2000
    while [ -e "$1.up" ]; do
        [ $((tries -= 1)) -gt 0 ] || return 1
        inspect "$1"
        if [ -z "$sent" ] && [ -n "$pid" ]; then
            sent=yes
            kill -s STOP "$pid"
            kill -s "$2" $(children "$pid")
            kill -s "$3" "$pid"
            kill -s CONT "$pid"
        fi 2>/dev/null
        sleep 0.004
    done
}

stop() { halt "$1" CONT INT; }

# The children do all the writing. The postmaster is spared only so that it can reap them and free the shared memory.
crash() { halt "$1" KILL QUIT; }

# A node can hold hundreds of databases, so two processes share the work.
remove() {
    crash "$1" || return
    rm -rf "$1"/base/*[0-4] &
    rm -rf "$1"/base/*[5-9]
    wait
    rm -rf "$1"
}

# signal NAME SIGNAL PID
signal() {
    inspect "$1"
    for own in $pid $(children "${pid:-none}"); do
        [ "$own" != "$3" ] || { kill -s "$2" "$3"; return; }
    done
    echo "it is not a process of this server"
    return 1
}

# dismiss NAME PID: ends a process that may be stopped, or gone already.
dismiss() { signal "$1" TERM "$2" && kill -s CONT "$2" || true; }

crash_all() {
    for marker in *.up; do crash "${marker%.up}" & done
    wait
}

close() {
    trap '' HUP INT TERM
    true >closing
    crash_all # which also ends the requests that are waiting on a node
    crash_all # for a node that one of those requests had just started
    case ${PWD##*/} in indoubt-data-*) rm -rf "$PWD" ;; esac # a container's folder goes with the container
    exit 0
} >/dev/null 2>&1

serve() {
    trap close HUP INT TERM
    while read -r id request && [ "$id" != close ]; do
        (
            output=$(eval "$request" 2>&1)
            status=$?
            # One short write, so that answers cannot interleave.
            set -f
            set -- $output
            printf '%s %s %.480s\n' "$id" "$status" "$*"
        ) &
        jobs >/dev/null # or the shell remembers every finished request
    done
    close
}

"$@"
