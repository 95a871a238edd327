sources += files('fixups.c', 'memory.c', 'procedure.c')

# Only the running kernel is ever read, so a build needs only its own machine's instructions.
if host_machine.cpu_family() == 'aarch64'
  sources += files('lift_aarch64.c')
elif zydis.found()
  sources += files('lift_x86.c')
else
  sources += files('lift_absent.c')
endif
