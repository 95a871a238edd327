# on: host
script='probe oneshot { println("result") }'
spile -v -e "$script"
out_is result
err_has 'Pass 1' 'Pass 5'

careless='probe oneshot { println(never_set + 1) }'
spile -e "$careless"
out_is 1
err_has '^WARNING: .*never_set'
spile -w -e "$careless"
out_is 1
err_is
spile_fails -W -e "$careless"
out_is
err_has never_set
spile -W -e "$script"
out_is result
