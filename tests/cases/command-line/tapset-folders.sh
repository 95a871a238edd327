# on: host
mkdir first second
echo 'function from_first() { return @both . from_second() }' >first/one.stp
echo 'function from_second() { return "second" }' >second/two.stp
echo '@define both %( "macro " %)' >second/macros.stpm
spile -I first -Isecond -e 'probe oneshot { println(from_first()) }'
out_is 'macro second'

echo 'function faulty() { return missing() }' >first/faulty.stp
spile_fails -I first -I second -e 'probe oneshot { println(faulty()) }'
err_has 'first/faulty.stp:1:28'
