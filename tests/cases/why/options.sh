# on: host
spile_fails why
err_has 'nothing to watch'
spile_fails why -e EINVALID -- true
err_has 'there is no errno EINVALID.*EINVAL'
spile_fails why --syscall opnat -- true
err_has 'there is no system call opnat.*openat'
spile_fails why --syscall 'x { system("touch ran") } probe *' -- true
err_has 'there is no system call'
spile_fails why --rerun -x $$
err_has 'rerun needs a command'
