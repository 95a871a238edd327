# Each file is embedded in spile, and parsed only when a script uses something that it defines.
tapsets = files(
  'choose_defined.stpm',
)
