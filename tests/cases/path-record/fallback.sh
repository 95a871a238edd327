# on: host
# What the translator cannot take is stepped, and spile says so.
. "$TESTS/cases/path-record/common"

behaves_alike -- "$PROGRAMS/path-tricks-static" confined
err_has 'single-stepped.*seccomp filter'
same "$(calls_to mark)" 10

behaves_alike -- "$PROGRAMS/path-tricks-static" no-counter
err_has 'single-stepped.*time-stamp counter'
same "$(calls_to mark)" 1
