# on: 6.1 newest arm64
# One access is one hit, though on aarch64 an interrupt makes about one in a hundred trap again.
cat >work <<'END'
count=0
while [ $((count += 1)) -le 1000 ]; do echo 1 >/proc/sys/kernel/panic_on_oops; done
END
cat >script <<'END'
global writes
probe kernel.data("panic_on_oops").length(4).write { if (pid() == target()) writes[pp()]++ }
# The x86-64 emulator reports only one of two watchpoints that an access meets.
%( arch == "arm64" %? probe kernel.data("panic_on_oops").write { if (pid() == target()) writes[pp()]++ } %)
probe end { foreach (point in writes) println(writes[point]) }
END
spile -c 'sh work' script
if [ "$ARCH" = aarch64 ]; then out_is 1000 1000; else out_is 1000; fi
err_is

script_refused 'probe kernel.data("runqueues").write { next }' 'each CPU has its own runqueues'
