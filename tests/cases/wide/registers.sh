# on: newest [6.12]
# A register holds the same under a wildcard as in a lone probe, though kprobe_multi saves only some.
mkfifo pipe
exec 3<>pipe
cat pipe >/dev/null 3>&- &
reader=$!
eventually grep -q pipe /proc/$reader/wchan
is_idle() { ! grep -q . /sys/kernel/tracing/enabled_functions; }

# One process repeats one call, so its registers repeat.
observe() {
	eventually is_idle
	spile_start -e "probe begin { println(\"ready\") }
		probe kprobe.function(\"$1\") {
			if (pid() == $reader && ppfunc() == \"ksys_read\")
				printf(\"entry %x %x %x\n\", register(\"rbx\"), register(\"r12\"), register(\"r15\"))
		}
		probe kprobe.function(\"$1\") {
			if (pid() == $reader && ppfunc() == \"ksys_read\")
				printf(\"passed %x %x %d\n\", register(\"rdx\"), register(\"rdi\"), user_mode())
		}"
	eventually grep -q ready out
	echo >&3
	eventually grep -q passed out
	spile_stop
	sort out >"$2"
}
observe ksys_read alone
observe 'ksys_[r-w]*' wide
file_counts alone 2 '^(entry|passed) '
files_match alone wide
