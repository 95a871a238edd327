# on: newest [6.1]
troubles=$PROGRAMS/troubles

spile -c "$troubles stall" --example runqueue-latency
out_has '^troubles +[1-9][0-9]* +[0-9]+ +[0-9]+$'

spile -c "$troubles stall" -G shown=1 --example off-cpu
out_joined_has '^troubles: [0-9]{3,4} ms .*do_nanosleep.* stall\+.* main\+'

crash="sh -c '$troubles crash; :'"
spile -c "$crash" --example crashes
out_joined_has '^troubles\[[0-9]+\] got SIGSEGV .* crash\+.*troubles.c:21 .* main\+'

spile -c "$crash" --example commands
out_has ' ms SIGSEGV +.*troubles crash$' ' ms exit 0 +sh -c'

spile -c "sh -c 'trap : USR1; kill -USR1 \$\$'" --example signals
out_has '^sh\[[0-9]+\] > sh\[[0-9]+\] SIGUSR1 \(SI_USER\)$'

spile -c "$troubles touch" --example page-faults
out_has '^ +300 troubles +touch\+'

make_loop_disk
loop=$disk
make_ram_disk
spile -c "sh -c 'dd if=/dev/zero of=$loop bs=4096 count=9 oflag=direct status=none
	dd if=$disk of=/dev/null bs=4096 count=7 iflag=direct status=none'" --example block-latency
out_has "^${loop##*/}: 9 writes" '^ram0: 7 reads'

spile -c 'dd if=/dev/zero of=made bs=100 count=9 status=none' --example file-traffic
out_has "^dd +0 +900 $PWD/made$" '^dd +900 +0 /dev/zero$'

spile -c "$troubles connect" --example tcp-retransmits
out_has ' 127.0.0.1:[0-9]+ > 127.0.0.1:7311 TCP_SYN_SENT$'

spile -c "$troubles connect" --example tcp-connections
out_counts 1 '^troubles\[[0-9]+\] > 127.0.0.1:7311 connected after [0-9]+ us$'
out_counts 1 ' failed after [0-9]{7} us$'

spile -c "bash -c 'for i in 1 2 3; do printf x >/dev/udp/127.0.0.1/7313; done'" --example packet-drops
out_has '^ +3 +[0-9]+  NO_SOCKET +(__udp4_lib_rcv|udp_rcv)$'

waiter="python3 -c 'import threading, time; thread = threading.Thread(target=time.sleep, args=[0.3]); thread.start(); thread.join()'"
spile -c "$waiter" --example lock-contention
out_joined_has '^python3 waited 1 times, [0-9]{6,7} us in all.*(PyThread_acquire_lock_timed|PyEvent_WaitTimed)'

# On its way out, sleep may wait for a worker of the kernel's.
spile -c "sh -c '{ sleep 1; echo; } | read line'" --example wakers
out_has '^sh \([0-9]+\) was [0-9]+ ms in read <- sh \([0-9]+\) <- [0-9]+ us <- sleep \([0-9]+\) <- .* <- an interrupt$'

spile -c "sh -c 'trap : USR1; cd /proc; kill -USR1 \$\$'" -G length=2 --example flight-recorder
out_joined_has '^sh \([0-9]+\) got SIGUSR1 after: .* chdir\("/proc"\) .* kill\([0-9]+, SIGUSR1\) *$'
