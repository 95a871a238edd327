# on: host
# timeout: 900
# Samples land anywhere, as in the middle of a call. With py-spy, stops are compared with it too.
here=$TESTS/cases/runtimes
for python in ${SPILE_PYTHONS:-/usr/bin/python3}; do
	if [ "${SPILE_PY_SPY:-}" ]; then
		spile -c "python3 $here/versus.py py-spy $python ${SPILE_STOPS:-200} $SPILE_PY_SPY" \
			"$here/versus.stp" python
		printf '%s: ' "$python"
		check python3 "$here/versus.py" compare
	else
		spile -c "ulimit -t 2; $python $here/busy.py >/dev/null; true" "$here/versus.stp" python
	fi
	check python3 "$here/versus.py" samples "$here/busy.py"
done
