# on: host
ln -s "$SPILE" spile
printf '#!%s -w\nprobe oneshot { unused = 1; println("hello ", @1) }\n' "$PWD/spile" >script
chmod +x script
check ./script world >out 2>err
out_is 'hello world'
err_is
