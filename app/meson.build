jansson = dependency('jansson')
libconfig = dependency('libconfig')

# The example profiles are compiled in, so that `run` finds them by name wherever it is.
fs = import('fs')
built_in_rows = []
foreach name : ['model', 'null-speed', 'streams', 'switch', 'veth-device', 'veth-tester']
  text = fs.read('..' / 'profiles' / name + '.cfg').replace('"', '\\"').replace('\n', '\\n')
  built_in_rows += '{"@0@", "@1@"}'.format(name, text)
endforeach
build_facts = configuration_data()
build_facts.set('BUILT_IN_PROFILES', ', '.join(built_in_rows))
build_facts.set_quoted('PFCBENCH_VERSION', meson.project_version())
configure_file(output: 'build_facts.h', configuration: build_facts)

app_library = static_library('app',
  files(
    'command/benches.c', 'command/conclude.c', 'command/emulate.c', 'command/generate.c',
    'command/list.c',
    'command/options.c', 'command/run.c', 'command/signals.c',
    'profile/built_in.c', 'profile/keys.c', 'profile/overrides.c', 'profile/peer_file.c',
    'profile/profile.c', 'profile/quantity.c', 'profile/reader.c', 'profile/resolve.c',
    'profile/source.c', 'profile/spelling.c', 'profile/streams.c', 'profile/value.c',
    'report/figures.c', 'report/json.c', 'report/live_table.c', 'report/out_folder.c', 'report/plan.c',
    'report/progress.c', 'report/terminal.c', 'report/text.c'),
  dependencies: [engine, jansson, libconfig, dependency('threads')])

app = declare_dependency(link_with: app_library, dependencies: [engine, jansson])
pfcbench = executable('pfcbench', 'main.c', dependencies: app, install: true)
