sources += files(
  'calls.c',
  'code.c',
  'coverage.c',
  'export.c',
  'frames.c',
  'parked.c',
  'sheet.c',
  'show.c',
  'split.c',
  'tally.c',
  'view.c',
  'words.c',
)
