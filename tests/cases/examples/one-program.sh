# on: host
troubles=$PROGRAMS/troubles

spile -c "$troubles stall" -G ms=300 --example slow-syscalls
out_joined_has '^troubles\[[0-9]+\] clock_nanosleep\(\) = 0 after ([4-9]|[0-9]{2})[0-9]{2} ms .*stall\+.*main\+'

spile -c "$troubles stall" --example syscall-summary
out_joined_has '^CALL[^0-9]* clock_nanosleep +1 +0 +([4-9]|[0-9]{2})[0-9]{5} '

spile -c "sh -c 'rmdir missing 2>&-; :'" --example syscall-errors
out_has '^rmdir\[[0-9]+\] rmdir\("missing"\) = -2 \(ENOENT\)$'

spile -c "sh -c ': >made; cat missing 2>&-; :'" --example files-opened
out_has ' sh +3 +"made"$' ' cat +ENOENT +"missing"$'

spile -c "$troubles leak" --example leaks
out_joined_has '^7000 bytes in 7 blocks .* leak\+.* main\+'
out_counts 1 'bytes in'

# Each block counts once, for the call that the program made, whichever allocator serves it.
allocators='allocates allocates-static allocates-jemalloc'
[ "$ARCH" = x86_64 ] || allocators=allocates
for program in $allocators; do
	spile -c "$PROGRAMS/$program" --example leaks
	for size in 70010 70020 70030 70400 70050 70060 70070; do
		out_counts 1 "^${size}0 bytes in 10 blocks"
	done
	out_lacks '^9[0-9]{5} bytes'
done

spile -c "$troubles leak" --example function-latency 'process.function("leak")'
out_has '^leak: 1 calls'

spile -c "$troubles leak" --example call-graph 'process.function("leak")'
out_joined_has '> leak count=0x7 .*< leak return=0x0 $'
