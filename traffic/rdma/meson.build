traffic_sources += files(
  'dialogue.c',
  'endpoint.c',
  'fill.c',
  'manager.c',
  'requester.c',
  'responder.c',
)
