project('spile', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
python = find_program('python3')
static = get_option('static')

# Distributions lack some static libraries, which scripts/portable builds.
static_folders = get_option('static_libraries')
lacks_libraries = static and static_folders.length() == 0

add_project_arguments('-D_GNU_SOURCE', '-DSPILE_VERSION="@0@"'.format(meson.project_version()),
  '-fno-strict-aliasing', '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', language: 'c')

includes = include_directories('src')

# Each folder adds its files to `sources` and the libraries that it needs to `libraries`.
sources = []
libraries = []
subdir('tapset')
subdir('examples')
subdir('src')

core = static_library('spile', sources, include_directories: includes, dependencies: libraries)
core_dependency = declare_dependency(link_with: core, include_directories: includes,
  dependencies: libraries)

spile = executable('spile', command_sources, dependencies: core_dependency,
  link_args: static ? ['-static'] : [], install: true)

subdir('docs')
subdir('systemd')
subdir('tests')
