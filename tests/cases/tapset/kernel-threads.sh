# on: 6.1 6.12 newest
# Interrupts, deferred work and the killer of greedy processes.
. "$TESTS/aliases.sh"
answers_for '(irq_handler|softirq|workqueue)\..*|scheduler.kthread.*|vm\.(oom_kill|.*_node)'
cat >kernel.stp <<'EOF'
global seen, queued, stopping
function tell(line) { if (!seen[line]++) println(line) }
probe irq_handler.entry { tell(sprintf("irq %d %s %s %d", irq, kernel_string(dev_name), symname(handler), thread_fn)) }
probe irq_handler.exit { tell(sprintf("irq %s gave %d", kernel_string(dev_name), ret)) }
probe softirq.entry { tell(sprintf("softirq %d %s", vec_nr, symname(action))) }
probe softirq.exit { tell(sprintf("softirq %d done", (h - vec) / 8)) }
probe workqueue.insert { if (wq_name == "events") queued[work] = work_func }
probe workqueue.execute {
	if (work in queued)
		tell(sprintf("work %d in %s", queued[work] == work_func, substr(task_execname(wq_thread), 0, 7)))
	delete queued[work]
}
probe workqueue.create { tell(sprintf("worker starts %d", wq_thread == task_current() && cpu == cpu())) }
probe workqueue.destroy { tell(sprintf("worker ends %d", task_pid(wq_thread) in stopping)) }
probe scheduler.kthread_stop { stopping[thread_pid] = 1; tell(sprintf("%s %d", name, thread_priority)) }
probe scheduler.kthread_stop.return { tell(sprintf("%s gave %d", name, return_value)) }
probe vm.oom_kill { tell(name . " " . task_execname(task)) }
probe vm.kmalloc_node, vm.kmem_cache_alloc_node { tell(sprintf("%s %d %d", name, node, bytes_alloc >= bytes_req)) }
probe begin { println("load ", sprint_loadavg(), " ", get_loadavg_index(2)) }
EOF
cat >stir <<EOF
echo interrupt >/dev/ttyS0
modprobe nbd nbds_max=1 && rmmod nbd
modprobe dm_mod; rmmod dm_mod
mkdir groups && mount -t cgroup2 none groups && echo +memory >groups/cgroup.subtree_control
mkdir groups/small && echo 8M >groups/small/memory.max
sh -c 'echo \$\$ >groups/small/cgroup.procs; exec $PROGRAMS/pages greedy'
rmdir groups/small; umount groups
EOF
fire 'sh stir' "$(cat kernel.stp)"
out_has '^irq 4 ttyS0 serial8250_interrupt 0$' '^irq ttyS0 gave 1$' '^softirq 1 run_timer_softirq$' \
	'^softirq 1 done$' '^work 1 in kworker$' '^worker starts 1$' '^worker ends 1$' \
	'^kthread_stop 100$' '^kthread_stop gave 0$' '^oom_kill pages$' '^kmalloc_node 0 1$' \
	'^kmem_cache_alloc_node 0 1$' '^load ([0-9]+\.[0-9]{2} ){2}([0-9]+)\.[0-9]{2} \2$'
out_lacks '^work 0'
all_have_fired
