sources += files('code.c', 'machine_aarch64.c', 'plan.c', 'stubs.c', 'targets_x86.c')
if zydis.found()
  sources += files('machine_x86.c', 'place_x86.c', 'steps_x86.c')
endif
