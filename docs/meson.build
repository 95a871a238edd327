manual = get_option('datadir') / 'doc/spile'

custom_target('reference', input: tapsets, output: ['reference.md', 'spile-tapsets.7'],
  command: [python, files('reference.py'), '@OUTPUT@', '@INPUT@'],
  install: true, install_dir: [manual, get_option('mandir') / 'man7'])

install_man('man/spile.1', 'man/spile-path.1', 'man/spile-probe.1', 'man/spile-profile.1',
  'man/spile-stacks.1', 'man/spile-why.1')
install_subdir('.', install_dir: manual, strip_directory: true,
  exclude_files: ['meson.build', 'reference.py'], exclude_directories: 'man')
install_data('../scripts/completion.sh', rename: 'spile',
  install_dir: get_option('datadir') / 'bash-completion/completions')
