sources += files(
  'demangle.c',
  'kernel.c',
  'lines.c',
  'plt.c',
  'symbol.c',
)

libraries += cc.find_library('iberty', static: true)
