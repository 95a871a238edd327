command_sources = [example_table]

subdir('args')
subdir('script')
subdir('probe')
subdir('path')

command_sources += files(
  'doctor.c',
  'main.c',
  'profile.c',
  'why.c',
)
