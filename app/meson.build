gnutls = dependency('gnutls')
icu = [dependency('icu-uc', include_type: 'system'), dependency('icu-i18n', include_type: 'system')]
jansson = dependency('jansson')
libconfig = dependency('libconfig')
libmd = dependency('libmd')
libmicrohttpd = dependency('libmicrohttpd')
libpci = dependency('libpci')
libxml = dependency('libxml-2.0', include_type: 'system')

app_sources = []
foreach folder : ['audit', 'calc', 'cli', 'command', 'host', 'import', 'otg', 'patch', 'profile',
  'render', 'serve', 'soak', 'store', 'testbed', 'text', 'vendor']
  subdir(folder)
endforeach

app_library = static_library('app', app_sources,
  dependencies: [engine, gnutls, icu, jansson, libconfig, libmd, libmicrohttpd, libpci, libxml,
    dependency('threads')])

app = declare_dependency(link_with: app_library, dependencies: [engine, jansson])
pfcbench = executable('pfcbench', 'main.c', dependencies: app, install: true)
