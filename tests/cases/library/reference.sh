# on: host
# Every public function, alias and macro has an entry.
top=$TESTS/..
check python3 "$top/docs/reference.py" reference.md reference.7 "$top"/tapset/*.stp*
file_has reference.md '^### `ctime:string\(epochsecs:long\)`, `ctime:string\(\)`$' \
	'^- `srch_str`: what to replace'
file_has reference.7 'srch_str'

grep '^### ' reference.md | grep -o '`[^`]*`' | tr -d '`' >forms
sed -n 's/^probe //p; s/^\(@*[A-Za-z_0-9]*\)\([:(].*\)*$/\1/p' forms | sort -u >documented

spile --dump-functions
cut -d: -f1 out >public
spile --dump-probe-aliases
cut -d' ' -f1 out >>public
sed -n 's/^@define \([A-Za-z][A-Za-z_0-9]*\).*/@\1/p' "$top"/tapset/*.stpm >>public
sort -u public | comm -23 - documented >undocumented
file_is undocumented
