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
  depend_files: files('../abi/routines.def', '../arch/registers.c', '../sema/builtins.c',
    '../tapset/functions.def', '../tapset/handler_globals.def', '../tapset/hidden_variables.def',
    '../tapset/session_facts.def', '../tapset/site_constants.def'),
  command: [python, files('embed_tapsets.py'), '@OUTPUT@', '@INPUT@'])
