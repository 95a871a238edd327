sources += files(
  'ast.c',
  'condition.c',
  'expression.c',
  'format.c',
  'lexer.c',
  'library.c',
  'parse.c',
  'parser.c',
  'point.c',
  'preprocess.c',
  'print.c',
  'regex.c',
  'source.c',
  'statement.c',
)

sources += custom_target('builtin_tapsets', input: tapsets, output: 'builtin.c',
  command: [python, files('embed_tapsets.py'), '@OUTPUT@', '@INPUT@'])
