# on: host [sanitized]
# inside: [host]
# timeout: 1800
# Probes on every function of Python count what a recording has.
. "$TESTS/cases/oracle/common"
agrees /usr/bin/python3 PYTHONHASHSEED=1 /usr/bin/python3 -S -B "$oracle/work.py" "$size"
