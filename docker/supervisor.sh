#!/bin/sh
# Runs Postgres nodes for the harness: on the host for the embedded back end, as the container's main process for Docker.
#
#   supervisor.sh seed FILE   writes an initialised data folder, which has no password yet, to FILE as a tar
#   supervisor.sh serve       reads lines of "ID FUNCTION ARG...", runs them side by side, and answers "ID STATUS OUTPUT"
#
# Both work in the current folder. At end of input `serve` kills every node and removes that folder, so nothing outlives
# a harness that was killed. NAME.up exists for as long as the postmaster of the data folder NAME runs.

umask 077

# Every file of an image has this time. So a file of a copy that has any other was written, however coarse the clock.
LONG_AGO=200001010000

seed() {
    initdb -D seed -U postgres --auth=reject --no-sync --no-data-checksums --wal-segsize=1 \
        --encoding=UTF8 --locale=C --locale-provider=builtin --builtin-locale=C.UTF-8 >/dev/null || return
    # Data folders are copied often, and rewriting the catalogs drops their slack and their free space maps.
    # `postgres` is made again from the result, and template0 goes.
    printf '%s\n' 'GRANT EXECUTE ON FUNCTION pg_replication_origin_session_setup(text) TO PUBLIC' \
        'VACUUM (FULL, FREEZE)' 'ALTER DATABASE template0 IS_TEMPLATE false' 'DROP DATABASE template0' \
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

# prepare SEED PASSWORD: makes the image `blank`, and prints the version.
prepare() {
    mkdir blank && tar -xf "$1" -C blank && chmod 700 blank || return
    printf 'host %s all all password\n' all replication >blank/pg_hba.conf
    echo "*:*:*:postgres:$2" >passfile
    echo "ALTER ROLE postgres PASSWORD '$2'" | alone blank postgres -c scram_iterations=1 || return
    touch -t $LONG_AGO long-ago
    postgres --version
}

# seal NAME: makes an image of a node that has stopped. Prints its size and the room that is left, in kB.
seal() {
    (cd "$1" && rm -f server.log postgresql.conf postmaster.opts pg_stat/pgstat.stat */pg_internal.init base/*/pg_internal.init)
    for link in "$1"/pg_tblspc/*; do # copies would share a tablespace that lay outside
        [ ! -L "$link" ] || { cp -RL "$link" "$link.inside" && rm "$link" && mv "$link.inside" "$link"; } || return
    done
    find "$1" -exec touch -t $LONG_AGO {} + && find "$1" | wc -l >"$1.entries" || return
    du -sk "$1" | cut -f1
    df -Pk . | { read -r _ && read -r _ _ _ free _ && echo "$free"; }
}

# put_back IMAGE NAME: makes NAME equal to IMAGE. Of an earlier copy, only what was written or removed is copied again.
put_back() {
    # This removes the files that were written. It prints the path of whatever changed, and a dot for all else.
    # A find that is not GNU's fails here, and then the whole image is copied.
    if [ ! -d "$2" ] || ! found=$(find "$2" -newer long-ago -printf '\n./%P\n' ! -type d -delete -o ! -newer long-ago \
        -printf . 2>/dev/null); then
        rm -rf "$2" && cp -Rp "$1" "$2"
        return
    fi
    read -r removed <"$1.entries"
    written='' new_folders=''
    for path in $found; do
        case $path in
        ./*)
            [ ! -e "$1/$path" ] || removed=$((removed - 1))
            [ ! -f "$1/$path" ] || written="$written $path"
            [ -e "$1/$path" ] || [ ! -d "$2/$path" ] || new_folders="$new_folders $2/$path"
            ;;
        *) removed=$((removed - ${#path})) ;;
        esac
    done
    [ -z "$new_folders" ] || rm -rf $new_folders || return
    if [ "$removed" != 0 ]; then
        cp -Rpu "$1/." "$2"
    elif [ -n "$written" ]; then
        cd "$1" && cp -p --parents $written "../$2" && cd ..
    fi
}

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

# start NAME IMAGE [SETTING...]: with an IMAGE that is not empty, starts afresh from that.
start() {
    [ ! -e "$1.up" ] || return 0
    [ -z "$2" ] || put_back "$2" "$1" || return
    name=$1
    shift 2
    write "$name/postgresql.conf" "$@" || return
    set -- "$name"
    : >"$1.up"
    (
        # Symbols are bound once here, rather than again by every backend.
        LD_BIND_NOW=1 postgres -D "$1"
        inspect "$1"
        [ -z "$segment" ] || bury "$1"
        rm -f "$1/postmaster.pid" "$1.up"
    ) >>"$1/server.log" 2>&1 &
    sleep 0.03
    while [ -e "$1.up" ] && [ ! -e closing ]; do
        inspect "$1"
        case $state in ready | standby) return 0 ;; esac
        sleep 0.02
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

# The quickest end, for a node that nothing more is wanted of. The postmaster passes the signal on.
discard() {
    inspect "$1"
    [ -z "$pid" ] || { kill -s QUIT "$pid" && sleep 0.025; } 2>/dev/null
    for _ in 1 2 3 4 5 6 7 8; do
        [ -e "$1.up" ] || return 0
        sleep 0.02
    done
    crash "$1"
}

remove() { discard "$1" && rm -rf "$1"; }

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
