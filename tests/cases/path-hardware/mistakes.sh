# on: host
# shellcheck disable=SC1091
. "$TESTS/cases/path-hardware/common"
refused() {
	pattern=$1
	shift
	spile_fails path import "$@"
	err_has "$pattern"
	check test ! -e spile.path
}
seq 1000 >text
: >empty
refused 'give --pt RAW or --bts RAW' --elf "$winding"
refused 'give --pt RAW or --bts RAW' --pt text
refused 'only one trace' --pt text --bts text --elf "$winding"
refused 'cannot open absent' --pt absent --elf "$winding"
refused 'cannot open absent' --pt text --elf absent
refused 'empty is empty' --bts empty --elf "$winding"
refused 'not Intel PT' --pt text --elf "$winding"
refused 'none of text could be decoded' --bts text --elf "$winding"
refused 'overlap at 0x40' --pt text --elf "$winding" --elf "$winding"
refused 'base in hexadecimal' --pt text --elf "$winding:0xg"
refused 'text is an input' --pt text --elf "$winding" -o text
refused 'rate in hertz' --pt text --elf "$winding" --tsc-frequency 2.4
same "$(echo spile.path*)" 'spile.path*'

spile_fails path record --source pt --kernel-branches vfs_write -- "$winding"
err_has 'all of the kernel.s branches, or none'
for kind in pt bts; do
	[ -e /sys/bus/event_source/devices/intel_$kind ] && continue
	spile_fails path record --source $kind -- "$winding"
	err_has 'no Intel .* hardware' '--source translate'
	check test ! -e spile.path
done
