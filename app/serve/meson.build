app_sources += files(
  'certificate.c',
  'connections.c',
  'hang_up.c',
  'https.c',
  'password.c',
  'server_socket.c',
)
