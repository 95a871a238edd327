# on: host
count='probe oneshot { for (i = 0; i < 50000; i++) sum += i; println(sum) }'
spile_fails -e "$count"
err_has MAXACTION
spile -D MAXACTION=200000 -e "$count"
out_is 1249975000

fill='global a probe oneshot { for (i = 0; i < 4; i++) a[i] = i; println(a[3]) }'
spile -DMAXMAPENTRIES=4 -e "$fill"
out_is 3
spile_fails -DMAXMAPENTRIES=3 -e "$fill"
err_has overflow

for setting in MAXSTRINGLEN=0 MAXSTRINGLEN=99999999 MAXACTION=many MAXMAPENTRIES=-1; do
	spile_fails -D $setting -e "$fill"
	err_has "${setting%=*}"
done

# Macros that only SystemTap's runtime reads do no harm.
spile -DSTP_NO_OVERLOAD -DMAXTRYLOCK=5000 -e "$fill"
out_is 3
