app_sources += files(
  'audit.c',
  'config_db.c',
  'database.c',
  'groups.c',
  'lookup_table.c',
  'platforms.c',
  'pools.c',
  'port.c',
  'values.c',
)
