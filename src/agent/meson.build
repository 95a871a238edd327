# The agent is linked with the runtime into one small library, of which spile carries a copy.
agent_flags = ['-DSPILE_AGENT', '-O2', '-g0', '-ffreestanding', '-mgeneral-regs-only',
  '-fno-stack-protector', '-fno-sanitize=all', '-fno-asynchronous-unwind-tables',
  '-ffunction-sections', '-U_FORTIFY_SOURCE']
agent_flags += cc.get_supported_arguments('-fno-stack-clash-protection',
  '-fno-sanitize=fuzzer-no-link')
if host_machine.cpu_family() == 'aarch64'
  agent_flags += ['-ffixed-x18', '-ffixed-x28', '-mno-outline-atomics',
    '-mbranch-protection=none']
endif

agent = shared_module('agent', portable_runtime_sources,
  files(
    'bytes.c',
    'calls.c',
    'enter.c',
    'machine.S',
    'read.c',
    'returns.c',
    'stacks.c',
    'thread.c',
    'wait.c',
  ),
  include_directories: includes, c_args: agent_flags, gnu_symbol_visibility: 'hidden',
  link_args: ['-nostdlib', '-fno-sanitize=all', '-Wl,-z,defs', '-Wl,-z,noseparate-code'],
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'])

sources += files('calls.c', 'library.c')
sources += custom_target('agent_library',
  input: agent,
  output: 'agent_library.c',
  command: [python, files('embed_library.py'), '@INPUT@', '@OUTPUT@'])
