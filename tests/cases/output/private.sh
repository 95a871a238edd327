# on: host
# A new file is its owner's alone, and under sudo that is the user who ran spile.
. "$TESTS/cases/output/common"
umask 0

is_private() {
	rm -f result
	check write_to result "$@"
	same "$(stat -c '%a %u:%g' result)" '600 4321:8765'

	# The user's own choice for a file stands.
	chmod 640 result
	check write_to result "$@"
	same "$(stat -c '%a %u:%g' result) $(echo result*)" '640 4321:8765 result'
}

export SUDO_UID=4321 SUDO_GID=8765
each_writer is_private
spile -o log -e 'probe oneshot { switch_file(); println(1) }'
spile path split made.path -d parts/
same "$(stat -c '%a %u' log.1 parts parts/* | xargs)" '600 4321 700 4321 600 4321'
