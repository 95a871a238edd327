# on: host
spile path record -- "$PROGRAMS/view-calls"
cat >check.py <<-'END'
	import collections, json, sys
	stacks, times, slices = collections.defaultdict(list), {}, []
	events = json.load(open(sys.argv[1]))["traceEvents"]
	for event in (each for each in events if each["ph"] in "BE"):
	    thread = event["tid"]
	    assert event["ts"] >= times.get(thread, 0)
	    times[thread] = event["ts"]
	    if event["ph"] == "B":
	        stacks[thread].append(event)
	    else:
	        begin = stacks[thread].pop()
	        assert begin["name"] == event["name"]
	        slices.append((begin["name"], event["ts"] - begin["ts"]))
	assert not any(stacks.values())
	assert dict(slices)["nap"] >= 50000
	assert min(length for _, length in slices) >= float(sys.argv[2])
	assert "signal SIGUSR1" in [each["name"] for each in events if each["ph"] == "i"]
	assert {each["args"]["name"] for each in events if each["ph"] == "M"} == {"view-calls"}
	print(sum(name == "leaf" for name, _ in slices))
END
spile path export spile.path -o all.json
same "$(python3 check.py all.json 0)" 16
spile path export spile.path --min-duration 0.05
check python3 check.py out 49999.9

"$SPILE" path show --instructions spile.path >whole
spile path split spile.path -d parts
set -- parts/*
same $# 2
for part; do
	same "$(stat -c %a "$part")" 600
	spile path show --instructions "$part"
	grep -F " $(basename "$part" .path)/" whole >expected
	out_is_file expected
done

# What a filter leaves out becomes a gap.
spile path split spile.path -d few --function leaf
for part in few/*; do "$SPILE" path show "$part"; done >out
out_counts 16 ' -> .* <leaf\+0x0>$'
out_has '^# .* gap: left out'
out_lacks '^[^#].*<raise'
