# on: host
# What a trace lacks is a gap, and nothing is made up.
# shellcheck disable=SC1091
. "$TESTS/cases/path-hardware/common"
check "$PROGRAMS/path-encode" "$winding"
mv steps whole
mv pt whole.pt
check "$PROGRAMS/path-encode" "$winding" 5000 5333

for kind in pt bts; do
	spile path import --$kind $kind --elf "$winding"
	err_has 'has 1 gaps'
	addresses_of spile.path >imported
	is_all_but_one_stretch imported 400
	spile path show spile.path
	out_counts 1 '^# .* gap: (the processor.s trace buffer overflowed|records are missing)'
done

# Cut at either end, it gives a part of the path.
size=$(wc -c <whole.pt)
head -c $((size / 2)) whole.pt >start.pt
tail -c $((size / 2)) whole.pt >end.pt
for part in start end; do
	spile path import --pt $part.pt --elf "$winding"
	addresses_of spile.path >imported
	is_all_but_one_stretch imported $(($(wc -l <whole) * 6 / 10))
done

# Damage is survived, whatever it makes of the path.
for seed in 1 2 3 4 5 6 7 8; do
	for kind in pt bts; do
		python3 -c 'import random, sys
random.seed(sys.argv[1])
data = bytearray(open(sys.argv[2], "rb").read())
for _ in range(30):
    data[random.randrange(len(data))] = random.randrange(256)
open("damaged", "wb").write(data)' $seed $kind
		spile path import --$kind damaged --elf "$winding"
		spile path show --instructions spile.path
		spile path calls spile.path
	done
done
