sources += files(
  'progress.c',

  'file/copy.c',
  'file/cursor.c',
  'file/format.c',
  'file/recording.c',
  'file/writer.c',

  'record/catalog.c',
  'record/guard.c',
  'record/machine_@0@.c'.format(host_machine.cpu_family()),
  'record/record.c',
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

sources += files('translate/absent.c')
