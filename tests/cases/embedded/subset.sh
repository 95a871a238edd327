# on: host 6.1 arm64 [newest]
# Strings, macros, tables and SystemTap's own names, in the interpreter and in the kernel.
cat >a.stp <<'END'
%{
#include <linux/kernel.h>
#define JOIN(a, b) a##b
#define SAY(format, ...) _stp_printf("<" format ">", ##__VA_ARGS__)
#define NAME(x) #x
#if LINUX_VERSION_CODE < KERNEL_VERSION(3, 0, 0) || !defined(EINVAL)
#error old
#elif defined(JOIN)
enum { FIRST = 4, SECOND };
#endif
static const struct { int number; const char *name; } table[] = { { EPERM, "denied" }, { 7, NAME(seven) }, { 0 } };
static void put(int *to, int value) { *to = value; }
%}
function look_up:string (number:long) %{
	for (int i = 0; i < ARRAY_SIZE(table) && table[i].name; i++)
		if (table[i].number == STAP_ARG_number)
			STAP_RETURN(table[i].name);
	STAP_RETURN("none");
%}
function strings:string (text:string) %{
	char small[6], *colon = strchr(STAP_ARG_text, ':'), *heap = kmalloc(32, GFP_ATOMIC);
	int length = snprintf(small, sizeof(small), "%s!", STAP_ARG_text), out;

	*colon = 0;
	strcpy(heap, colon + 1);
	strlcat(heap, "/0123456789", 9);
	put(&out, JOIN(SEC, OND));
	sprintf(STAP_RETVALUE, "%s %d %s %s %d %u %hhx %-4ld|%c %d", small, length, STAP_ARG_text, heap, out, -1, 0x1ff,
		(long)strlen(heap), small[1], strncmp(heap, "right", 5));
	kfree(heap);
%}
function old_style(a, b) %{ THIS->__retvalue = max(THIS->a, THIS->l_b) + ntohs(0x0100); %}
function say() %{ u8 address[] = { 10, 0, 0, 200 }; SAY("x"); SAY("%pI4", address); STAP_PRINTF("\n"); %}
function is_link(mode) { return %{ S_ISLNK(STAP_ARG_mode) %} }
probe oneshot {
	printf("%s %s %s\n%s\n", look_up(1), look_up(7), look_up(2), strings("left:right"))
	printf("%d %d%d %s\n", old_style(-5, 3), is_link(0120777), is_link(0100644), %{ /* string */ "a" "b" %})
	say()
	printf("%d %d %d %d %d\n", @const("EINVAL"), @const("O_CREAT | O_RDWR"), %{ SIGRTMIN + 1 %},
	       @const("TASK_KILLABLE"), @const("GFP_KERNEL"))
}
END
for place in '' --in-kernel; do
	spile -g $place a.stp
	out_is 'denied seven none' 'left: 11 left right/01 5 4294967295 ff 8   |e 0' '4 10 ab' '<x><10.0.0.200>' \
		'22 66 33 258 3264'
	err_is
done

# What -p1 prints is the same script.
spile -g -p1 a.stp
mv out printed.stp
spile -g printed.stp
out_has '^denied seven none$'
