subdir('plan')
sources += files(
  'area.c',
  'confine.c',
  'doorbell.c',
  'events.c',
  'files.c',
  'host_@0@.c'.format(host_machine.cpu_family()),
  'memory.c',
  'modules.c',
  'patcher.c',
  'paused.c',
  'position.c',
  'privilege.c',
  'space.c',
  'task.c',
  'trampoline_@0@.S'.format(host_machine.cpu_family()),
)
if host_machine.cpu_family() == 'x86_64'
  sources += files('short_write_x86_64.c')
endif
