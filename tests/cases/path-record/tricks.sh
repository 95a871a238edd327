# on: host 6.1
# Programs that are awkward to translate behave as they do untraced, and none of their path is lost.
. "$TESTS/cases/path-record/common"

trick() {
	behaves_alike -- "$PROGRAMS/${3:-path-tricks}" "$1"
	err_is
	path_of spile.path >shown
	file_counts shown "$2" ' call .*-> .* <mark\+0x0>$'
	file_counts shown 0 '^# gap'
}

trick jumps 6 path-tricks-static
trick threads 400 path-tricks-static
[ "$MACHINE" = host ] || exit 0

trick children 3
trick exec-in-thread 2

trick libraries 4
file_has shown 'call .*-> libm\.so\.6 0x[0-9a-f]+ <[a-z_0-9]*lround[a-z_0-9]*\+0x0>'
trick first-thread-ends 400
trick cancel 1
trick interruptions 1
file_has shown '^# .*restart'
trick fast-timer 100
trick job-control 1
trick squat 1

behaves_alike -- "$PROGRAMS/path-throw"
same "$(calls_to mark)" 15
