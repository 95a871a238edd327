# on: host 6.1 arm64
# inside: host
spile -c "$PROGRAMS/ticks 12 0" -e '
probe process.plt("strtol") { printdln(" ", $$name, user_string(pointer_arg(1)), int_arg(3)) }
probe process.plt("strtol").return { printdln(" ", returnval(), @entry(user_string(pointer_arg(1)))) }'
out_is 'strtol 12 10' '12 12' 'strtol 0 10' '0 0'
