# The example profiles are compiled in, so that `run` finds them by name wherever it is.
fs = import('fs')
built_in_rows = []
foreach name : profile_names
  text = fs.read(meson.project_source_root() / 'profiles' / name + '.cfg')
  text = text.replace('"', '\\"').replace('\n', '\\n')
  built_in_rows += '{"@0@", "@1@"}'.format(name, text)
endforeach
configure_file(output: 'built_in_profiles.h',
  configuration: {'BUILT_IN_PROFILES': ', '.join(built_in_rows)})

app_sources += files(
  'deployment_keys.c',
  'deployment_link_keys.c',
  'device_keys.c',
  'field_values.c',
  'gate_keys.c',
  'industrial_streams.c',
  'keys.c',
  'lab_keys.c',
  'link_keys.c',
  'links.c',
  'model_plain_keys.c',
  'model_switch_keys.c',
  'model_tester_keys.c',
  'overrides.c',
  'peer_file.c',
  'plan.c',
  'preprocessor.c',
  'presets.c',
  'profile.c',
  'reader.c',
  'resolve.c',
  'stream_checks.c',
  'stream_entry.c',
  'stream_keys.c',
  'stream_load.c',
  'streams.c',
  'test_keys.c',
  'value.c',
  'writer.c',
)
