# on: host
# Recording needs no privilege, and fits inside a program's limits.
folder=$(mktemp -d /tmp/spile-test.XXXXXX)
trap 'rm -rf "$folder"' EXIT
cp "$SPILE" "$PROGRAMS/path-tricks" "$folder"
chmod 777 "$folder"
as_nobody() {
	setpriv --reuid=65534 --regid=65534 --clear-groups "$folder/spile" path record \
		-o "$folder/spile.path" "$@" >out 2>err
}

check as_nobody prlimit --as=200000000 "$folder/path-tricks" threads
out_is 'threads: 400'
err_is

as_nobody -p $$
same $? 1
err_has "cannot attach to process $$: Operation not permitted"
