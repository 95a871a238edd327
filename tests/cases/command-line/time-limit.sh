# on: host
spile -T 1 -e 'global began
	probe begin { began = gettimeofday_ms() }
	probe end { println(gettimeofday_ms() - began >= 950) }'
out_is 1

spile_fails -T soon -e 'probe end { println(1) }'
err_has soon
