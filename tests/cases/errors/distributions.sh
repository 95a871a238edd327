# on: host
# Advice names the packages of the distribution at hand.
mkdir -p root/etc bin
echo 'int main(void) { return 0; }' | check gcc -x c - -o root/bare

# advises OS_RELEASE KERNEL_ADVICE PROGRAM_SUFFIX
advises() {
	printf '%b\n' "$1" >root/etc/os-release
	spile_exits 1 --sysroot root -r 6.99-9 -p2 -e 'probe kernel.statement("f@a.c:1") {}'
	err_has "$2"
	spile_exits 1 --sysroot root -p2 -e 'probe process("/bare").statement("main@a.c:1") {}'
	err_has "its package's $3 package"
}

advises 'ID=debian\nHOME_URL="https://arch.ubuntu.example"' 'package linux-image-6.99-9-dbg$' -dbgsym
advises 'ID=linuxmint\nID_LIKE="ubuntu debian"' 'package linux-image-6.99-9-dbgsym$' -dbgsym
advises 'VERSION_ID="9"\nID="rocky"\nID_LIKE="rhel centos fedora"' 'package kernel-debuginfo-6.99-9$' -debuginfo
advises 'ID="opensuse-leap"\nID_LIKE="suse opensuse"' 'package kernel-default-debuginfo$' -debuginfo
advises 'ID=alpine' 'has no package of it' -dbg
advises 'ID=arch' 'has no package of it' -debug

# On another distribution, setup says what to install, and installs nothing.
# shellcheck disable=SC2016
printf '#!/bin/sh\n[ "$3" != zydis-devel ] && [ "$3" != meson ]\n' >bin/rpm
chmod +x bin/rpm
setup_refuses() {
	echo "$1" >os-release
	! SPILE_OS_RELEASE=$PWD/os-release PATH=$PWD/bin:$PATH "$TESTS/../scripts/setup" 2>err || fail "setup went on"
	err_has "$2"
}
setup_refuses ID=fedora 'sudo dnf install meson zydis-devel$'
setup_refuses ID=alpine 'scripts/portable'
