# on: host
source=$(realpath "$TESTS/programs/view-calls.c")
line_of() { grep -n "$1" "$source" | cut -d : -f 1; }
spile path record -o one.path -- "$PROGRAMS/view-calls-O0"
spile path record -o other.path -- "$PROGRAMS/view-calls-O0" other

spile path coverage --lcov one.path
err_has 'no source on this machine: .*libc'
out_counts 1 '^SF:'
out_has "^SF:$source\$" '^FNDA:16,leaf$' '^FNDA:4,recurse$' '^FNDA:0,seldom$' '^FNF:14$' '^FNH:13$'
grep -n '/\* runs [0-9]' "$source" | sed -E 's/:.*runs ([0-9]+).*/,\1/; s/^/DA:/' >wanted
same "$(grep -cxFf wanted out)" 6
branch=$(line_of 'goes one way')
out_has "^BRDA:$branch,0,0,1\$" "^BRDA:$branch,0,1,0\$"
if command -v genhtml >/dev/null; then
	check genhtml -q --rc derive_function_end_line=0 --branch-coverage -o html out 2>err
	err_is
fi

spile path coverage --lcov one.path other.path -o merged
file_has merged '^FNDA:32,leaf$' '^FNDA:1,seldom$' "^BRDA:$branch,0,0,1\$" "^BRDA:$branch,0,1,1\$"

spile path coverage one.path
out_has "^ +13/14 +92% .*%    $source\$" '%  libc.so.6$'
out_lacks 'malloc.c'
spile path coverage --by function --function 'seldom,recurse' one.path
out_has '^ +1/2 +50% .*  view-calls-O0$' '^ +1/1 100% +6/6 100% +2/2 100%    recurse$' \
	'^ +0/1 +0% +0/3 +0% +-    seldom$'
spile path coverage --lcov --object libc --function raise one.path
out_has '^SF:.*raise.c$' '^FNDA:1,raise$'

child=$("$SPILE" path show one.path | awk '/start of/ { split($3, ids, "/"); pid = ids[1] } END { print pid }')
spile path coverage --lcov --pid "$child" one.path
out_has '^FNDA:2,leaf$' '^FNDA:0,main$'

# A jump back to a function's first instruction is not a call.
spile path record -- "$PROGRAMS/view-calls"
spile path coverage --lcov spile.path
out_has '^FNDA:1,spin$' '^FNDA:16,leaf$' "^DA:$(line_of 'runs 11'),11\$"

# lcov 2 refuses a branch on a line that has no count, and a line that ran with no branch that did.
printf '%s\n' 'int puts(const char *); int main(int count, char **words) {' 'return count > 5 ||' '(**words == 1 &&' \
	'words[0][1] == 2) ? puts("") : 0; }' >split.c
for level in 0 2; do
	check gcc -w -g -O$level split.c -o split
	spile path record -- ./split
	spile path coverage --lcov --object split spile.path
	out_has '^BRDA:3,'
	check awk -F '[:,]' '$1 == "DA" { ran[$2] = $3 > 0 } $1 == "BRDA" { reached[$2] += $NF != "-" }
		END { for (line in reached) if (!(line in ran) || ran[line] != (reached[line] > 0)) exit 1 }' out
done
