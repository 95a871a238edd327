# on: host
# inside: host
# usymname() names data: in the file, in the anonymous part of .bss, and copied from a library.
cat >data.c <<'END'
#include <stdio.h>
#include <stdlib.h>
int in_file = 1, zeroed[100000];
__attribute__((noipa)) void see(void *address) {}
int main(void) { see(&in_file); see(&zeroed[90000]); see(&stdout); see(stdout); see(malloc(1)); }
END
check gcc -g -O2 data.c -o data
for use in 'usymname($address)' 'substr(usymname($address), 0, 99)'; do
	spile -c ./data -e "probe process.function(\"see\") { println($use) }"
	out_joined_has '^in_file zeroed stdout _IO_2_1_stdout_ 0x[0-9a-f]+ $'
done
spile -c ./data -e 'probe process.function("see") { println(usymdata($address)) }'
out_has '^zeroed\+0x57e40/0x61a80 \[.*/data\]$' '^0x[0-9a-f]+$'
