# on: arm64
# A signature is taken off a return address, and no bit of the address is: there may be 52 of those.
spile -c "$PROGRAMS/high-code" -e 'probe process.function("inner") { print_ubacktrace() }'
frames_are 'inner outer main .*_start '
err_is
