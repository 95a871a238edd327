command_sources = [example_table]

subdir('args')
subdir('script')
subdir('probe')
subdir('path')
subdir('profile')

command_sources += files(
  'doctor.c',
  'main.c',
  'why.c',
)
