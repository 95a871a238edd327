# on: host
spile_fails
err_has script
spile_fails --no-such-option -e 'probe oneshot { }'
err_has 'no-such-option'
spile_fails -e
err_has "-e|'e'"
spile_fails absent.stp
err_has 'absent.stp.*No such file'
spile_fails .
err_has 'directory'
spile_fails -e 'function alone() { }'
err_has 'no probes'
spile_fails -e 'probe oneshot { println($2) }' one
err_has '\$2'
