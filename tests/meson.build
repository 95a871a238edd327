# One line for each unit/NAME.c. tests/run builds them on demand.
unit_tests = [
  'base',
  'btf',
  'compilations',
  'decode',
  'decoder',
  'format-syntax',
  'inject',
  'kernel-layout',
  'library',
  'maps',
  'marks',
  'probe-syntax',
  'path-hardware',
  'path-kernel',
  'recording',
  'regex',
  'syntax',
  'symbols',
  'unwind',
]

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  foreach name : unit_tests
    executable('unit-' + name, 'unit' / name + '.c', dependencies: [core_dependency, cmocka],
      build_by_default: false)
  endforeach
endif

# A cross build has it by default, since the harness names no targets there.
executable('patch-driver', 'patch/driver.c', 'patch/handlers.S', dependencies: core_dependency,
  link_args: ['-Wl,--wrap=ptrace,--wrap=pwrite64'] + (static ? ['-static'] : []),
  build_by_default: meson.is_cross_build())

if get_option('fuzz')
  subdir('fuzz')
endif
