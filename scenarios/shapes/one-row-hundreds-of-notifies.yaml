title: One row changes, and hundreds of NOTIFYs go out
setup: catalog.sql
configs: [default]
listen: [evictions]
intents:
  edit:
    sql: UPDATE banners SET slogan = 'autumn' WHERE id = 1
    claims: {banners: {update: 1}}
probes:
  shown: SELECT slogan FROM banners
expect:
  all: {edit: misreported, shown: autumn}
