# on: host 6.1 arm64
# inside: host
# From glibc 2.38 on, the function has another name.
name=strtol
! grep -q __isoc23_strtol "$PROGRAMS/ticks" || name=__isoc23_strtol
spile -c "$PROGRAMS/ticks 12 0" -e '
probe process.plt(@1) { printdln(" ", $$name, user_string(pointer_arg(1)), int_arg(3)) }
probe process.plt(@1).return { printdln(" ", returnval(), @entry(user_string(pointer_arg(1)))) }' $name
out_is "$name 12 10" '12 12' "$name 0 10" '0 0'
