sources += files('call.c', 'declaration.c', 'expression.c', 'preprocess.c', 'statement.c',
  'token.c', 'tree.c', 'unit.c', 'value.c', 'variable.c')
sources += custom_target('c_prelude',
  input: 'prelude.txt',
  output: 'c_prelude.c',
  command: [python, embed_text, 'c_prelude', '@INPUT@', '@OUTPUT@'])
sources += custom_target('c_constants',
  input: 'constants.py',
  output: 'c_constants.c',
  command: [python, '@INPUT@', '@OUTPUT@', cc.cmd_array()])
