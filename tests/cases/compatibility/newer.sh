# on: host
# The probes, operators, functions and options that SystemTap has gained since 4.8.
cat >a.c <<'END'
#include <pthread.h>
#include <unistd.h>
enum colour { RED, GREEN = 5 };
volatile int balance;
__attribute__((noipa)) void paint(enum colour colour, int n) { balance = n + !colour; }
void *other(void *none) { paint(7, 2); return none; }
int main(int count, char **words) {
	pthread_t thread;
	if (count > 1) read(0, words[1], 1);
	paint(GREEN, 1);
	pthread_create(&thread, 0, other, 0);
	return pthread_join(thread, 0);
}
END
check gcc -g -O2 -w -pthread a.c -o a
watch='probe process.data("balance").write { println(usymname(uaddr()), @var("balance")) }'
spile -c ./a -e "$watch"
out_is paint1 paint2
mkfifo input
./a wait <>input &
eventually grep -qx a /proc/$!/comm
spile -x $! -e "global n $watch probe begin { system(\"echo >input\") }
	probe process.data(\"balance\").rw { if (++n == 2) exit() }"
out_is paint1 paint2

spile -c ./a -e 'probe process.function("paint") { println(@enumname($colour), " ", @enumname(0, "enum colour")) }'
out_is 'GREEN RED' '7 RED'
spile -c ./a -e 'probe kernel.tracepoint("sys_enter") { if (pid() == target() && $arg2 == @const("__NR_exit_group")) println(1) }
	probe tp_syscall("exit_group") { if (pid() == target()) println(1) }'
out_is 1 1

spile -e 'global g probe begin(-5) { println(g); exit() } probe init { @try_assign(g, kernel_long(0), 4) }'
out_is 4
spile -E 'probe begin(1) { println(shared); exit() }' --no-global-var-display \
	-e 'global shared, unread probe begin { unread = shared = 3 }'
out_is 3
spile -e 'probe oneshot {
	print_char(72); printf("%2b ", big_endian2(0x6921)); stp_print_binary(1, 0x3132333435363738, 0, 0, 0)
	printf(" %x %x %x %x %x\n", big_endian4(1), big_endian8(1), little_endian2(-1), little_endian4(-1), little_endian8(2))
	printf("%d %d %d %d%d%d %d ", AF_INET(), AF_INET6(), arch_bytes(), WIFEXITED(0x300), WEXITSTATUS(0x300), WTERMSIG(9), rcu_dereference(5))
	printf("%s %d%d%d %d\n", daddr_to_string(0x100007f), @type_defined("task_struct"), @type_member_defined("task_struct", pid),
	       @type_member_defined("task_struct", none), @MAXSTRINGLEN)
	println(text_strn("abcdefghij", 8, 1), text_strn("abcdef", 8, 1), text_strn("abcdefghij", 4, 0), text_str("é€😀\377"))
	println(kernel_string2_utf16(0, "a"), kernel_string2_utf32(0, "b"), user_string2_utf16(0, "c"), user_string2_utf32(0, "d"))
}'
out_is 'Hi! 87654321 1000000 100000000000000 ffff ffffffff 2' '2 10 8 139 5 127.0.0.1 110 512' \
	'"abc"..."abcdef"abcd\u00E9\u20AC\U0001F600\377' abcd

spile -F -o log -e 'probe timer.ms(10) { println("on") }'
eventually grep -q on log
check kill "$(cat out)"
spile_fails -F -e 'probe begin {}'
err_has 'needs -o'
spile_fails -F -o log -e 'probe begin { none() }'
err_has 'unresolved function'
spile_fails --monitor -e 'probe begin {}'
err_has 'monitor is refused'
