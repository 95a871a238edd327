# on: host
# However many warnings come first, an error is shown; and spile says when it shows no more of a kind.
warnings() { for number in $(seq 120); do echo "unread$number = 1"; done; }

{ echo 'probe begin {' && warnings && echo 'error("at run time") }'; } >late.stp
spile_fails late.stp
file_counts err 100 '^WARNING'
err_has 'only the first 100 warnings are shown' '^ERROR: at run time'

{ echo 'probe begin {' && warnings && echo 'println($absent) }'; } >early.stp
spile_fails early.stp
err_has '^semantic error: .*absent'
