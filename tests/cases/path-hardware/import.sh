# on: host
# An imported trace shows the instructions that single-stepping saw.
# shellcheck disable=SC1091
. "$TESTS/cases/path-hardware/common"
check "$PROGRAMS/path-encode" "$winding"
spile path record --source step -o step.path -- "$winding"
addresses_of step.path >whole
files_match steps whole
"$SPILE" path calls step.path | cut -c1-10,35- >tree

for kind in pt bts; do
	spile path import --$kind $kind --elf "$winding" -o $kind.path
	err_is
	addresses_of $kind.path >imported
	files_match whole imported
	"$SPILE" path calls $kind.path | cut -c1-10,35- >imported-tree
	files_match tree imported-tree
done

# At 2 GHz an instruction takes a microsecond, and time stamps are under 100 instructions apart.
spile path import --pt pt --elf "$winding" --tsc-frequency 2e9 --pid 77
spile path show --instructions spile.path
check awk '!/^#/ { off = ($1 - 3) * 1e6 - n++; if (off > 100 || off < -100 || $2 != "77/77") exit 1 }' out

# A program that can be loaded anywhere.
check "$PROGRAMS/path-encode" "$winding-pie"
spile_fails path import --pt pt --elf "$winding-pie"
err_has 'needs a base'
entry=$(readelf -h "$winding-pie" | awk '/Entry point/ { print $4 }')
spile path import --pt pt --elf "$winding-pie:$(printf %#x $(($(head -n 1 steps) - entry)))"
addresses_of spile.path >imported
files_match steps imported
