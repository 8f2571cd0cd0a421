default: {}
connection-check: &connection-check
  client_connection_check_interval: 100ms
statement-timeout:
  statement_timeout: 400ms
keepalive:
  <<: *connection-check
  tcp_keepalives_idle: 1
  tcp_keepalives_interval: 1
  tcp_keepalives_count: 1
  tcp_user_timeout: 2s
