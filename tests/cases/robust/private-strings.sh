# on: host preempt
# inside: host
# Handlers that are preempted, or interrupted by a sample, never see each other's strings.
[ "$MACHINE" = host ] && calls=2000 || calls=60
spile -c "$PROGRAMS/crowd 32 $calls" -e 'global whole, mixed, samples
	probe process.function("speak") {
		text = user_string($text)
		doubled = sprintf("%s%s", text, text)
		if (doubled =~ "^(a+|b+|c+|[d-z]+)$" && str_replace(doubled, substr(text, 0, 1), "") == "") whole++
		else mixed++
	}
	probe timer.profile { if (pid() == target()) samples += strlen(sprintf("%400s", pp())) / 400 }
	probe end { printdln(" ", whole, mixed, samples > 0) }'
out_is "$((32 * calls)) 0 1"
