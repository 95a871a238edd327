# on: host
# Stacks pass through code that was moved to anonymous memory, or is mapped from inside an archive.
script='probe syscall.getppid { if (pid() == target()) print_ubacktrace() }'
for how in move copy; do
	spile -c "$PROGRAMS/relocated $how" -e "$script"
	frames_are '.*getppid inner outer (move_text )?main .*_start '
	err_is
done

# A process that has moved its code before spile starts shows no sign of the file there.
NAP=1 "$PROGRAMS/relocated" move &
eventually grep -q nanosleep /proc/$!/wchan
spile stacks $!
out_joined_has ' inner\+[^ ]* \[relocated\] +outer\+.* main\+.* _start\+'

library=$PROGRAMS/librelocated.so
{ printf 'PK%012286d' 0 && cat "$library" && printf 'the rest'; } >app.apk
offset=$((12288 + 0x$(nm "$library" | sed -n 's/ T member$//p')))
spile -c "$PROGRAMS/relocated archive app.apk $offset" -e "$script"
frames_are '.*getppid inner outer member (call_member )?main .*_start '
out_has 'member\+.*app.apk\]$'
