icu = [dependency('icu-uc', include_type: 'system'), dependency('icu-i18n', include_type: 'system')]
jansson = dependency('jansson')
libconfig = dependency('libconfig')
libmd = dependency('libmd')
libpci = dependency('libpci')
libxml = dependency('libxml-2.0', include_type: 'system')

app_sources = []
foreach folder : ['audit', 'calc', 'cli', 'command', 'host', 'import', 'otg', 'patch', 'profile',
  'render', 'soak', 'store', 'testbed', 'text', 'vendor']
  subdir(folder)
endforeach

app_library = static_library('app', app_sources,
  dependencies: [engine, icu, jansson, libconfig, libmd, libpci, libxml,
    dependency('threads')])

app = declare_dependency(link_with: app_library, dependencies: [engine, jansson])
pfcbench = executable('pfcbench', 'main.c', dependencies: app, install: true)
