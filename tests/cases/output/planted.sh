# on: host
# What another user has put in the way is never written through.
. "$TESTS/cases/output/common"
mkdir -m 1777 shared
mkdir vault
echo precious >vault/secret
ln -s ../vault/secret shared/link
ln -s ../vault/new shared/dangling
ln -s ../vault shared/folder
ln -s shared/link own-link
mkfifo shared/fifo
chown -h 4321 shared/*

is_careful() {
	for name in shared/link shared/dangling shared/folder/secret own-link shared/fifo; do
		refused $name "$@"
		err_has "ERROR: will not write $name: .*another user"
	done

	rm -f shared/hard shared/theirs kept
	ln vault/secret shared/hard
	check write_to shared/hard "$@"
	install -m 666 -o 4321 /dev/null shared/theirs
	ln shared/theirs kept
	check write_to shared/theirs "$@"
	same "$(stat -c '%a %u' shared/hard shared/theirs | xargs)" '600 0 600 0'
	file_is kept
	same "$(echo vault/*) $(cat vault/secret)" 'vault/secret precious'
}

each_writer is_careful
spile_fails path split made.path -d shared/folder
err_has "another user's symbolic link"

# A link of one's own is followed, and stays a link.
ln -s vault/mine mine
spile -o mine -e 'probe oneshot { println(1) }'
file_is vault/mine 1
ln -s loop loop
spile_fails -o loop lines.stp
err_has 'Too many levels'
