# on: host
# inside: host
# Paths mean the files of the process that they are about. Outside, each is another build.
. "$TESTS/cases/target/common"
mkdir app image image/only-inside
cp "$PROGRAMS/tenant" "$PROGRAMS/libtenant.so" app
cp "$PROGRAMS/libtenant-2.so" image/libtenant.so
check objcopy --only-keep-debug "$PROGRAMS/tenant-2" image/tenant.debug
check objcopy --strip-debug --add-gnu-debuglink=image/tenant.debug "$PROGRAMS/tenant-2" image/tenant
ln -s "$PWD/app/tenant" image/only-inside/absolute-link
app=$PWD/app

start_tenant() {
	unshare -m sh -c 'mount --bind image app && exec "$@"' sh app/tenant load app/libtenant.so \
		touch started await go work 3 serve 2 touch finished >/dev/null &
	target=$!
	eventually test -s started
}

start_tenant
for program in "/proc/$target/exe" "/proc/$target/root$app/tenant" "/proc/$target/cwd/app/tenant" \
	"/proc/$target/root$app/only-inside/absolute-link"; do
	spile -l "process(\"$program\").function(\"work\")"
	out_has "^process\(\"/proc/$target/root$app/tenant\"\).function\(\"work@"
done
for program in "$app/tenant" app/tenant "$app/ten?nt" "$app/only-inside/absolute-link" tenant; do
	PATH=$app:$PATH spile -x $target -l "process(\"$program\").function(\"work\")"
	out_has "^process\(\"/proc/$target/root$app/tenant\"\).function\(\"work@"
done
spile probe -x "/proc/$target/exe" -D 'work edition'
out_has " /proc/$target/root$app/tenant:0x.* edition="

# What only spile has is still found, but the target will never run it.
spile -x $target -l "process(\"$app/../image/../app/libtenant.so\").function(\"serve\")"
err_is
cp app/tenant app/only-outside
spile -x $target -l "process(\"$app/only-outside\").function(\"work\")"
err_has "WARNING: process $target has no .*only-outside in its root"

start_counting "process(\"$app/tenant\").function(\"work\"),
	process(\"$app/libtenant.so\").function(\"serve\"), process.library(\"tenant\").function(\"serve\")" \
	"sprint(ppfunc(), @var(\"edition\", \"$app/libtenant.so\"),
		&@cast(0, \"struct lease\", \"$app/tenant\")->edition)" -x $target
counted 'serve216 4' 'work216 3'
err_is
