# on: host
for option in -h --help; do
	spile $option
	out_has '^[Uu]sage' ' -e ' ' -c ' ' -x ' ' -T ' ' -o ' ' -I ' ' -D ' ' -G '
	err_is
done
for option in -V --version; do
	spile $option
	out_has '^spile [0-9]+\.[0-9]+'
done
