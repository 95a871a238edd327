configure_file(input: 'spile@.service.in', output: 'spile@.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('unitdir'))
