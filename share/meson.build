# What `meson install` puts beside the program and its man pages.
data = get_option('datadir') / 'pfcbench'
manual = get_option('datadir') / 'doc' / 'pfcbench'

install_data('result.schema.json', install_dir: data)
install_data('pfcbench.bash', rename: 'pfcbench',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')
install_subdir('../profiles', install_dir: data / 'profiles', strip_directory: true,
  exclude_files: 'meson.build')
install_data('../scripts/setup-host.sh', install_dir: data / 'scripts')
install_subdir('../scripts/fleet', install_dir: data / 'scripts' / 'fleet', strip_directory: true)
install_subdir('sonic-mgmt', install_dir: data)
install_data('../README.md', '../CHANGELOG.md', '../CONTRIBUTING.md', install_dir: manual)
install_subdir('../docs', install_dir: manual / 'docs', strip_directory: true)
