# on: newest [6.12 6.1]
# The request layer and SCSI, on a simulated disk.
. "$TESTS/aliases.sh"
answers_for 'ioscheduler.*|scsi\..*'
check modprobe -a sd_mod mq-deadline
check modprobe scsi_debug dev_size_mb=8 delay=0
driver=/sys/bus/pseudo/drivers/scsi_debug
eventually ls -d $driver/adapter0/host*/target*/*/block/*/queue >queue
name=$(basename "$(dirname "$(cat queue)")") device=$(dirname "$(cat queue)")/device
host=$(sed 's/.*host\([0-9]*\).*/\1/' queue)
eventually test -b "/dev/$name"
echo mq-deadline >"$(cat queue)/scheduler"

fire "dd if=/dev/zero of=/dev/$name bs=8k count=1 oflag=direct" 'global request
	probe ioscheduler.elv_add_request { if (disk_major_from_request(q) == 8) request = rq }
	probe ioscheduler.*, ioscheduler.elv_add_request.{kp,tp}, ioscheduler.elv_next_request.return,
	      ioscheduler_trace.elv_* {
		if (rq == request)
			printdln(" ", pn(), name, elevator_name, disk_major, disk_minor, rq_flags & 255)
	}
	probe scsi.ioentry {
		if (req_addr == request) printdln(" ", pn(), disk_major, disk_minor, device_state_str)
	}
	probe scsi.iodispatching, scsi.iodone, scsi.iocompleted {
		if (req_addr == request)
			printdln(" ", pn(), host_no, channel, dev_id, lun, device_state, data_direction_str)
	}
	probe scsi.iodispatching { if (req_addr == request) printdln(" ", "buffer", request_buffer != 0, request_bufflen) }
	probe scsi.iodone { if (req_addr == request) println("timer ", scsi_timer_pending) }
	probe scsi.iocompleted { if (req_addr == request) println("good ", goodbytes) }'
where="mq-deadline $(tr : ' ' <"/sys/block/$name/dev") 1"
sort out >sorted
file_is sorted 'buffer 1 8192' 'good 8192' \
	"ioscheduler.elv_add_request elv_add_request $where" \
	"ioscheduler.elv_add_request.kp elv_add_request $where" \
	"ioscheduler.elv_add_request.tp elv_add_request $where" \
	"ioscheduler.elv_completed_request elv_completed_request $where" \
	"ioscheduler.elv_next_request elv_next_request $where" \
	"ioscheduler.elv_next_request.return elv_next_request $where" \
	"ioscheduler_trace.elv_completed_request elv_completed_request $where" \
	"ioscheduler_trace.elv_issue_request elv_issue_request $where" \
	"scsi.iocompleted $host 0 0 0 2 TO_DEVICE" "scsi.iodispatching $host 0 0 0 2 TO_DEVICE" \
	"scsi.iodone $host 0 0 0 2 TO_DEVICE" "scsi.ioentry $(tr : ' ' <"/sys/block/$name/dev") RUNNING" 'timer 1'

# A busy adapter gives requests back. Reading ahead passes its requests on before it sleeps; with a
# short queue, a task sleeps while it holds some.
cat >work <<EOF
echo 1 >$device/rescan
echo offline >$device/state
echo running >$device/state
echo 0x8000 >$driver/opts
echo 2 >$driver/every_nth
dd if=/dev/$name of=/dev/null bs=4k count=2 iflag=direct
echo 0 >$driver/every_nth
echo 0 >$driver/opts
dd if=/dev/$name of=/dev/null bs=4k count=1
dd if=/dev/zero of=/dev/$name bs=8k count=1 oflag=direct
echo 4 >$(cat queue)/nr_requests
echo 32 >$(cat queue)/max_sectors_kb
dd if=/dev/$name of=/dev/null bs=2M count=1 iflag=direct
EOF
fire 'sh work' '
	probe scsi.ioexecute {
		printdln(" ", "execute", host_no, lun, device_state_str, data_direction_str, request_bufflen,
			 request_buffer != 0, timeout, retries)
	}
	probe scsi.set_state { printdln(" ", "state", host_no, old_state, old_state_str, state, state_str) }
	probe ioscheduler_trace.elv_requeue_request { printdln(" ", name, elevator_name, disk_major, rq_flags & 255) }
	probe ioscheduler_trace.*plug* { printdln(" ", name, disk_major_from_request(rq_queue)) }'
out_has "^execute $host 0 RUNNING NONE 0 0 30 5$" "^execute $host 0 RUNNING FROM_DEVICE 32 1 30 5$" \
	"^state $host 2 RUNNING 6 OFFLINE$" "^state $host 6 OFFLINE 2 RUNNING$" \
	'^elv_requeue_request mq-deadline 8 0$' '^ioscheduler_plug 8$' '^ioscheduler_unplug_io 8$' \
	'^ioscheduler_unplug_timer 8$'
all_have_fired
