# A machine's back end, which implements backend.h, is a folder here.
backend = host_machine.cpu_family()
has_backend = backend == 'aarch64' or (backend == 'x86_64' and zydis.found())
sources += files(has_backend ?
  ['cache.c', 'clock.c', 'code.c', 'log.c', 'share.c', 'thread.c', 'trace.c', 'translator.c'] :
  'absent.c')
if has_backend and backend == 'x86_64'
  subdir('x86_64')
elif has_backend
  subdir('aarch64')
endif
