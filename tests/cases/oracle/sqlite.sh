# on: host [sanitized]
# inside: [host]
# timeout: 1800
# Probes on every function of SQLite count what a recording has.
. "$TESTS/cases/oracle/common"
library=$(ldd /usr/bin/sqlite3 | awk '/libsqlite3/ { print $3 }')
agrees "$library" /usr/bin/sqlite3 :memory: "$(sed "s/@size/$size/" "$oracle/work.sql")"
