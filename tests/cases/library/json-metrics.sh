# on: host
export SPILE_RUN_DIR="$PWD/run"

for executor in -w --in-kernel; do
	spile_start $executor -m post -e 'global reads
		probe begin {
			json_add_numeric_metric("reads", "How \"often\"", "count")
			json_add_array("vans", "")
			json_add_array_numeric_metric("vans", "load", "", "kg")
			json_add_array_string_metric("vans", "to/from", "")
			json_add_string_metric("motto", "")
			try { json_add_array("motto", "") } catch (why) { println(why) }
			try { json_add_array_string_metric("ships", "a", "") } catch (why) { println(why) }
		}
		probe json_data {
			@json_output_data_start
			@json_output_array_numeric_value("vans", "b", "load", 7)
			if (!reads++)
				@json_output_array_numeric_value("vans", "a", "load", -1)
			@json_output_string_value("motto", "\t\377")
			@json_output_array_string_value("vans", "b", "to/from", "Leeds")
			@json_output_numeric_value("reads", reads)
			@json_output_data_end
			json_set_prefix("mail")
		}'
	eventually grep -q ships out
	for name in metadata data data metadata; do
		check python3 -m json.tool --compact run/post/$name.json
	done >answers
	spile_stop
	out_is "the metric 'motto' exists already" "there is no array 'ships'"
	err_is

	metrics='"metrics":[{"name":"reads","pointer":"/reads","type":"integer","description":"How \"often\"","units":"count"},{"name":"vans","pointer":"/vans","type":"array","index":"/__id","metrics":[{"name":"load","pointer":"/load","type":"integer","units":"kg"},{"name":"to/from","pointer":"/to~1from","type":"string"}]},{"name":"motto","pointer":"/motto","type":"string"}]}'
	file_is answers '{"prefix":"post",'"$metrics" \
		'{"reads":1,"vans":[{"__id":"b","load":7,"to/from":"Leeds"},{"__id":"a","load":-1}],"motto":"\t\ufffd"}' \
		'{"reads":2,"vans":[{"__id":"b","load":7,"to/from":"Leeds"}],"motto":"\t\ufffd"}' \
		'{"prefix":"mail",'"$metrics"
done
