sources += files(
  'call_values.c',
  'clones.c',
  'convention.c',
  'convention_go.c',
  'globals.c',
  'goroutine.c',
  'locate.c',
  'location.c',
  'marks.c',
  'term.c',
  'variables.c',
)
