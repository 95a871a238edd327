sources += files(
  'function.c',
  'mark.c',
  'plt.c',
)
