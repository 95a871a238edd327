# on: host [sanitized]
# inside: [host]
# timeout: 1800
# Probes on every function of Python count what a recording has.
. "$TESTS/cases/oracle/common"
# What Python frees depends on addresses, through its cache of methods, and a recorder moves those.
agrees --skip _Py_Dealloc /usr/bin/python3 PYTHONHASHSEED=1 /usr/bin/python3 -S -B "$oracle/work.py" "$size"
