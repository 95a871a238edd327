# on: host
spile --example
out_has '^off-cpu +The stacks in which'
same "$(cut -d' ' -f1 out | sort | xargs)" "$(cd "$TESTS/../examples" && printf '%s\n' *.stp | sed 's/\.stp$//' | sort | xargs)"

# None is left without a test.
while read -r name _; do
	check grep -qr -e "--example $name" "$TESTS/cases/examples"
done <out

spile -p1 --example signals.stp
out_has 'probe signal.send'
spile_fails --example of-cpu
err_has "no example 'of-cpu' \(similar: off-cpu"
