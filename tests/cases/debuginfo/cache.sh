# on: host
# The index is made once, also by runs that overlap, and a damaged one is made again.
awk 'BEGIN { for (i = 0; i < 150000; i++) printf "enum { E%d = %d };\n", i, i
	print "int main(int argc, char **argv) { return 0; }" }' >large.c
check gcc -g -fno-eliminate-unused-debug-types large.c -o large
export XDG_CACHE_HOME="$PWD/cache"
point='process("./large").function("main")'
lists() {
	spile -vv -L "$point"
	out_has 'main@.*large.c:150001"[)] .argc:int .argv:char[*][*]$'
	err_has "$1"
}

for run in 1 2 3; do "$SPILE" -l "$point" >"overlap$run" & done
wait
files_match overlap1 overlap2
files_match overlap1 overlap3
set -- cache/spile/*
same $# 1
lists 'from the cache'

printf damage | dd of="$1" bs=1 seek=5000 conv=notrunc 2>/dev/null
lists 'stale or damaged'
lists 'from the cache'
truncate -s 100 "$1"
lists 'stale or damaged'
chmod o+w "$1"
lists '^indexed'
