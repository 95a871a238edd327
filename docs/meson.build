manual = get_option('datadir') / 'doc/spile'

custom_target('reference', input: tapsets, output: ['reference.md', 'spile-tapsets.7'],
  command: [python, files('reference.py'), '@OUTPUT@', '@INPUT@'],
  install: true, install_dir: [manual, get_option('mandir') / 'man7'])
