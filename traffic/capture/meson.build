traffic_sources += files(
  '../frame/dcbx.c',
  '../frame/roce_any.c',
)
