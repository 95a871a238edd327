# on: host 6.1 arm64
# A call through a null pointer has its callers.
spile_fails -c "$PROGRAMS/null-call" -e 'probe signal.send { if (pid() == target() && sig == 11) print_ubacktrace() }'
out_joined_has '^ 0x0 +0x[0-9a-f]+ : dispatch\+.* : main\+.* : _start\+'
