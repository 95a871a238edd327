# on: host
# timeout: 900
here=$TESTS/cases/runtimes
for java in ${SPILE_JAVAS:-$(command -v java)}; do
	check "$(dirname "$(realpath "$java")")/javac" -d . "$here/Busy.java"
	spile -c "python3 $here/versus.py jstack $java ${SPILE_STOPS:-8}" "$here/versus.stp" busy-
	printf '%s: ' "$java"
	check python3 "$here/versus.py" compare
	check python3 "$here/versus.py" samples "$here/Busy.java"
done
