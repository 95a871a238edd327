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

spile -c "$troubles leak" --example function-latency 'process.function("leak")'
out_has '^leak: 1 calls'

spile -c "$troubles leak" --example call-graph 'process.function("leak")'
out_joined_has '> leak count=0x7 .*< leak return=0x0 $'
