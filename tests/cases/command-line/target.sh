# on: host
sleep 600 &
spile -x $! -e 'probe oneshot { println(target()) }'
out_is $!
check kill -0 $!

spile -e 'probe oneshot { println(target()) }'
out_is 0

spile_fails -x $! -c true -e 'probe oneshot { println(1) }'
err_has '-c' '-x'
spile_fails -x twelve -e 'probe oneshot { println(1) }'
err_has twelve
