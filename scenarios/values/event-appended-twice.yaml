title: The retry appends a second random id to an array inside JSON
setup: values.sql
configs: [default]
callers: [retry, key]
intents:
  note:
    sql: UPDATE logins SET extras = jsonb_insert(extras, '{happenings,-1}', to_jsonb(gen_random_uuid()), true)
    faults: [drop-reply]
probes:
  noted: SELECT jsonb_array_length(extras -> 'happenings') FROM logins
expect:
  retry: {note: duplicate, noted: 2}
  key: {note: once, noted: 1}
