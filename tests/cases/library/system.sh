# on: host
spile -e 'probe oneshot { println("first"); system("echo from the shell >made; echo last") }'
out_is first last
file_is made 'from the shell'

TZ=XYZ-5:30 spile -e 'probe oneshot { printdln("|", tz_gmtoff(), tz_name(), tz_ctime(0)) }'
out_is '19800|XYZ|Thu Jan  1 05:30:00 1970 XYZ'

SPILE_REMOTE=2:ssh://far spile -e 'probe oneshot { printdln(" ", remote_id(), remote_uri()) }'
out_is '2 ssh://far'

earliest=$(date +%s)
spile -e 'probe oneshot { println(gettimeofday_s()) }'
check [ "$(cat out)" -ge "$earliest" ]
check [ "$(cat out)" -le "$(date +%s)" ]
