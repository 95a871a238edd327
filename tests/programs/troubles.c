/* troubles stall|crash|leak|touch|connect: misbehaves in one way, for the examples to find. */
// build troubles: -O0
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static void *volatile kept;

static int stall(void)
{
	return usleep(400 * 1000);
}

static int crash(const int *pointer)
{
	return *pointer;
}

static int leak(int count)
{
	for (int i = 0; i < count; i++) {
		kept = realloc(calloc(2, 5), 5000);
		free(kept);
		kept = malloc(1000);
	}
	return 0;
}

static int touch(size_t pages)
{
	size_t size = pages * getpagesize();
	char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t at = 0; at < size; at += getpagesize())
		memory[at] = 1;
	return 0;
}

/* The first connection fills the listener's queue, so the SYN of the second is dropped. */
static int connect_twice(void)
{
	struct sockaddr_in address = { AF_INET, htons(7311), { htonl(INADDR_LOOPBACK) }, {} };
	const struct sockaddr *to = (const struct sockaddr *)&address;
	int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;

	if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) ||
	    bind(listener, to, sizeof(address)) || listen(listener, 0) ||
	    connect(socket(AF_INET, SOCK_STREAM, 0), to, sizeof(address)))
		return 1;
	poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1,
	     -1); /* until its queue is full */

	int second = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct tcp_info info = {};

	(void)!connect(second, to, sizeof(address));
	usleep(1100 * 1000);
	while (!getsockopt(second, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }) &&
	       !info.tcpi_retransmits)
		usleep(10 * 1000);
	return 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "stall"))
		return stall();
	if (!strcmp(mode, "crash"))
		return crash(kept);
	if (!strcmp(mode, "leak"))
		return leak(7);
	return !strcmp(mode, "touch") ? touch(300) : connect_twice();
}
