# on: host
# The place, the line and a caret under the fault, on standard error alone.
printf 'probe begin {\n  println("ran")\n  total = 1 + strlenn("x")\n  println(total)\n}\n' >typo.stp
spile_fails typo.stp
out_is
err_has 'typo.stp:3:15' 'similar: strlen'
line=$(grep -F 'total = 1 + strlenn("x")' err) || fail 'the line is not shown'
caret=$(grep '\^' err) || fail 'there is no caret'
before_fault=${line%%strlenn*} before_caret=${caret%%^*}
same ${#before_caret} ${#before_fault}

# One run reports faults in several places.
spile_fails -e 'probe begin { first() } probe end { second() }'
err_has first second
