sources += files(
  'demangle.c',
  'events.c',
  'jit.c',
  'kernel.c',
  'lines.c',
  'mapped.c',
  'programs.c',
  'symbol.c',
  'tracker.c',
  'views.c',
)

libraries += cc.find_library('iberty', static: true)
