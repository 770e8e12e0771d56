app_sources += files(
  'audit.c',
  'config_db.c',
  'database.c',
  'lookup_table.c',
  'outline.c',
  'platform.c',
  'pools.c',
  'port.c',
  'port_checks.c',
  'port_link.c',
)
