# on: host
script_refused '%{ #include <linux/sched.h> %} probe begin { println(1) }' 'embedded C.*:1:1'
script_refused 'function f:long() %{ STAP_RETURN(1); %} probe begin { println(f()) }' 'embedded C'
script_refused 'probe begin { println(%{ HZ %}) }' 'embedded C.*:1:23'
spile_fails -g -e 'probe begin { println(%{ HZ %}) }'
err_has 'embedded C'
