# on: 6.1
# timeout: 300
. "$TESTS/cases/why/common"

# Under -x it waits for a failure to recur, and so observes the test. Nothing else is reported.
sh -c "while :; do '$PROGRAMS/failures' map_read_only; sleep 1; done" &
looping=$!
spile_start why -v --json -e EACCES --syscall 'mma*' -x $looping
eventually grep -q 'its test was observed' out err
spile_stop
kill $looping
check python3 - <<'END'
import json
[answer] = [row for row in map(json.loads, open("out")) if row["type"] == "failure"]
[place] = answer["places"]
line = place["chain"][-1]["lines"][-1]
assert (answer["syscall"], answer["errno"], answer["function"]) == ("mmap", 13, "do_mmap"), answer
assert place["observed"] and answer["count"] > 1, answer
assert "FMODE_WRITE" in open("/usr/src/linux/" + line["file"]).readlines()[line["line"] - 1], line
END
check is_clean

# With no debug info, one run gives functions and offsets. The command is not run twice.
unshare -m sh -c 'mount -t tmpfs none /usr/lib/debug && exec "$@"' sh "$SPILE" why -e EADDRNOTAVAIL \
	-c "echo ran >>runs; '$PROGRAMS/failures' bind_foreign" >out 2>err
out_has '^  Made in __inet_bind:$' '^    __inet_bind\+0x[0-9a-f]+$'
err_has 'install the package linux-image-.*-dbg'
file_is runs ran

spile_start why --syscall mkdir -c 'touch started; sleep 100'
eventually test -e started
kill -KILL "$spile_pid"
eventually is_clean
