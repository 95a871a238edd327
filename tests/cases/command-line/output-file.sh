# on: host
echo 'older and longer contents' >result
spile -o result -c 'echo command' -e 'probe begin { println("script"); warn("message") }'
file_is result script
out_is command
err_has 'WARNING: message'

spile_fails -o absent/result -e 'probe oneshot { println(1) }'
err_has 'absent/result.*No such file'
spile_fails -o /dev/full -e 'probe oneshot { println(1) }'
err_has 'No space left'
