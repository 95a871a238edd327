# on: host
# The index is made once, also by runs that overlap, and a damaged one is made again.
library=$(realpath "$(gcc -print-file-name=libc.so.6)")
export XDG_CACHE_HOME="$PWD/cache"
point="process(\"$library\").function(\"qsort\")"
lists() {
	spile -vv -L "$point"
	out_has 'qsort@.*[.]c:[0-9]+"[)] .b:void[*] .n:size_t'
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
