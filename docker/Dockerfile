# Classic syntax only: the docker SDK has no BuildKit.
ARG BASE=postgres:18.6
FROM $BASE

# A published port's relay answers keepalive probes, so a connection can only be silenced from inside the container.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends nftables \
    && rm -rf /var/lib/apt/lists/*

# Otherwise pg_basebackup would be Debian's Perl wrapper in /usr/bin, which is slow to start.
ENV PATH=/usr/lib/postgresql/18/bin:$PATH

COPY supervisor.sh silence.nft /indoubt/
RUN chmod -R a+rX /indoubt && chown postgres /indoubt && cd /indoubt \
    && setpriv --reuid postgres --regid postgres --clear-groups sh supervisor.sh seed seed.tar

# The supervisor runs as postgres, and keeps only the capability that nft needs.
ENTRYPOINT ["setpriv", "--reuid", "postgres", "--regid", "postgres", "--clear-groups", \
            "--inh-caps", "+net_admin", "--ambient-caps", "+net_admin", \
            "env", "-u", "PGDATA", "LC_ALL=C", "sh", "/indoubt/supervisor.sh"]
CMD ["serve"]
WORKDIR /var/lib/postgresql
