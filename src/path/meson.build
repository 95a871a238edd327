sources += files(
  'progress.c',

  'file/copy.c',
  'file/cursor.c',
  'file/format.c',
  'file/recording.c',
  'file/writer.c',

  'hardware/aux.c',
  'hardware/bts.c',
  'hardware/flow.c',
  'hardware/hardware.c',
  'hardware/import.c',

  'kernel/ftrace.c',
  'kernel/guardian.c',
  'kernel/image.c',
  'kernel/kernel.c',
  'kernel/outcome.c',
  'kernel/pages.c',
  'kernel/sites.c',
  'kernel/track.c',
  'kernel/trail.c',
  'kernel/visits.c',

  'record/catalog.c',
  'record/guard.c',
  'record/hold.c',
  'record/machine_@0@.c'.format(host_machine.cpu_family()),
  'record/record.c',
  'record/rseq.c',
  'record/seize.c',
  'record/sleep.c',
  'record/space.c',
  'record/step.c',
  'record/syscalls.c',
  'record/task.c',
  'record/tracer.c',

  'view/calls.c',
  'view/code.c',
  'view/coverage.c',
  'view/export.c',
  'view/frames.c',
  'view/sheet.c',
  'view/show.c',
  'view/split.c',
  'view/tally.c',
  'view/view.c',
  'view/words.c',
)

if host_machine.cpu_family() == 'x86_64' and zydis.found()
  sources += files(
    'translate/block.c',
    'translate/cache.c',
    'translate/clock.c',
    'translate/helper.S',
    'translate/inject.c',
    'translate/log.c',
    'translate/recover.c',
    'translate/share.c',
    'translate/source.c',
    'translate/translator.c',
    'translate/x86.c',
  )
else
  sources += files('translate/absent.c')
endif

# Debian has no static libipt.
libipt = cc.find_library('ipt', has_headers: 'intel-pt.h',
  required: get_option('libipt').disable_auto_if(static))
if libipt.found()
  sources += files('hardware/pt.c')
  libraries += libipt
else
  sources += files('hardware/pt_absent.c')
endif
