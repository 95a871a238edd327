sources += files('decode.c', 'decode_aarch64.c', 'registers.c', 'relocate_aarch64.c')

zydis = cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h', dirs: static_folders,
  required: get_option('zydis').disable_auto_if(lacks_libraries))
if zydis.found()
  sources += files('decode_x86.c', 'relocate_x86.c')
  libraries += declare_dependency(dependencies: zydis, compile_args: '-DHAVE_ZYDIS')
endif

# A shared Capstone is slow to load, so decode_aarch64.c opens it when it is first needed.
capstone = dependency('capstone', static: static, required: get_option('capstone'))
if capstone.found() and static
  libraries += declare_dependency(dependencies: capstone,
    compile_args: ['-DHAVE_CAPSTONE', '-DCAPSTONE_IS_LINKED'])
elif capstone.found()
  libraries += declare_dependency(dependencies: capstone.partial_dependency(compile_args: true),
    compile_args: '-DHAVE_CAPSTONE')
endif
