# on: host [sanitized]
# inside: [host]
# timeout: 1800
# Probes on every function of bash count what a recording has.
. "$TESTS/cases/oracle/common"
agrees /bin/bash /bin/bash "$oracle/work.sh" "$size"
