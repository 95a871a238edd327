# on: host [sanitized]
# inside: [host]
# timeout: 1800
# Probes on every function of a C++ program, and of its library, count what a recording has.
. "$TESTS/cases/oracle/common"
check g++ -g -O2 "$oracle/work.cc" -o work
agrees work ./work "$size"
agrees "$(g++ -print-file-name=libstdc++.so.6)" ./work "$size"
