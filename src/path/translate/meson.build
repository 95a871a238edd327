# A machine's back end, which implements backend.h, is a folder here.
has_backend = host_machine.cpu_family() == 'x86_64' and zydis.found()
sources += files(has_backend ?
  ['cache.c', 'clock.c', 'code.c', 'log.c', 'share.c', 'thread.c', 'translator.c'] : 'absent.c')
if has_backend
  subdir('x86_64')
endif
