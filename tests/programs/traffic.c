/*
 * traffic MODE ADDRESS [NUMBER]: known traffic to an address's port 4001, mostly from port 4002.
 * For the first four modes, the address is this machine's.
 *
 *	tcp		a connection that carries 11 bytes there and 22 back, and is then dropped
 *	udp		the same in datagrams, of which only the second is from a connected socket
 *	crowd		more connections than the listener has room for
 *	hoard		data that nothing reads, and a pause for a delayed acknowledgement
 *	knock		a connection that is refused
 *	datagram	one of NUMBER bytes
 *	whole		the same, which may not be fragmented
 *	protocol	an IPv4 packet that carries protocol NUMBER
 *	fragment	only the first fragment of an IPv4 packet
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

enum {
	SERVER_PORT = 4001,
	CLIENT_PORT = 4002
};

/* The family and the port are at the same places in both kinds. */
static union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
} server;

static const struct sockaddr nobody = { .sa_family = AF_UNSPEC };
static char buffer[1 << 16] = "payload";
static int number;

static void set(int fd, int level, int option, int value)
{
	MUST(setsockopt(fd, level, option, &value, sizeof(value)) == 0);
}

static int bound(int type, union address address, int port)
{
	int fd = socket(address.any.sa_family, type, 0);

	address.v4.sin_port = htons(port);
	set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	MUST(bind(fd, &address.any, sizeof(address)) == 0);
	return fd;
}

static int client(int type, int port)
{
	return bound(type, (union address){ .v6.sin6_family = server.any.sa_family }, port);
}

static int listening(int backlog)
{
	int fd = bound(SOCK_STREAM, server, SERVER_PORT);

	MUST(listen(fd, backlog) == 0);
	return fd;
}

static int reach(int fd)
{
	return connect(fd, &server.any, sizeof(server));
}

static void tcp(void)
{
	int listener = listening(1), near = client(SOCK_STREAM, CLIENT_PORT);

	set(near, IPPROTO_TCP, TCP_NODELAY, 1);
	MUST(reach(near) == 0);

	int far = accept(listener, NULL, NULL);

	MUST(write(near, buffer, 11) == 11 && recv(far, buffer, 64, 0) == 11);
	MUST(send(far, buffer, 22, 0) == 22 && read(near, buffer, 65) == 22);
	MUST(recv(near, buffer, 66, MSG_DONTWAIT) == -1 && errno == EAGAIN);
	MUST(connect(near, &nobody, sizeof(nobody)) == 0);
	MUST(close(near) == 0 && close(far) == 0 && close(listener) == 0);
	MUST(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP) == -1);
}

static void udp(void)
{
	int far = bound(SOCK_DGRAM, server, SERVER_PORT), near = client(SOCK_DGRAM, CLIENT_PORT);
	union address sender;
	socklen_t size = sizeof(sender);

	MUST(sendto(near, buffer, 11, 0, &server.any, sizeof(server)) == 11);
	MUST(recvfrom(far, buffer, 64, 0, &sender.any, &size) == 11);
	MUST(connect(far, &sender.any, size) == 0);
	MUST(send(far, buffer, 22, 0) == 22 && recv(near, buffer, 65, 0) == 22);
	MUST(connect(far, &nobody, sizeof(nobody)) == 0);
}

/* The second connection sends its SYN again after a second. */
static void crowd(void)
{
	listening(0);
	MUST(reach(client(SOCK_STREAM, 0)) == 0);
	MUST(reach(client(SOCK_STREAM | SOCK_NONBLOCK, 0)) == -1 && errno == EINPROGRESS);
	usleep(1500000);
}

static void hoard(void)
{
	int listener = listening(1), near = client(SOCK_STREAM, 0);

	MUST(reach(near) == 0);
	set(accept(listener, NULL, NULL), IPPROTO_TCP, TCP_QUICKACK, 0);
	MUST(write(near, buffer, 1) == 1);
	usleep(300000);
	while (send(near, buffer, sizeof(buffer), MSG_DONTWAIT) > 0)
		continue;
}

static void knock(void)
{
	MUST(reach(client(SOCK_STREAM, CLIENT_PORT)) == -1 && errno == ECONNREFUSED);
}

static void send_datagram(int discovery)
{
	int fd = client(SOCK_DGRAM, CLIENT_PORT);

	set(fd, IPPROTO_IP, IP_MTU_DISCOVER, discovery);
	MUST(sendto(fd, buffer, number, 0, &server.any, sizeof(server)) == number);
}

static void datagram(void)
{
	send_datagram(IP_PMTUDISC_DONT);
}

static void whole(void)
{
	send_datagram(IP_PMTUDISC_PROBE);
}

static void send_raw(int protocol, int flags)
{
	struct {
		struct iphdr header;
		char data[16];
	} packet = { .header = { .version = 4,
				 .ihl = 5,
				 .ttl = 64,
				 .frag_off = htons(flags),
				 .protocol = protocol,
				 .daddr = server.v4.sin_addr.s_addr } };
	int fd = socket(AF_INET, SOCK_RAW, IPPROTO_RAW);

	MUST(sendto(fd, &packet, sizeof(packet), 0, &server.any, sizeof(server)) > 0);
}

static void protocol(void)
{
	send_raw(number, 0);
}

static void fragment(void)
{
	send_raw(IPPROTO_UDP, IP_MF);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "tcp", tcp },	    { "udp", udp },	      { "crowd", crowd },
		{ "hoard", hoard }, { "knock", knock },	      { "datagram", datagram },
		{ "whole", whole }, { "protocol", protocol }, { "fragment", fragment },
	};

	if (argc < 3)
		errx(2, "usage: traffic MODE ADDRESS [NUMBER]");
	server.any.sa_family = strchr(argv[2], ':') ? AF_INET6 : AF_INET;
	server.v4.sin_port = htons(SERVER_PORT);
	MUST(inet_pton(AF_INET, argv[2], &server.v4.sin_addr) == 1 ||
	     inet_pton(AF_INET6, argv[2], &server.v6.sin6_addr) == 1);
	number = argc > 3 ? (int)strtol(argv[3], NULL, 0) : 0;
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].run();
			return 0;
		}
	}
	errx(2, "no mode is called %s", argv[1]);
}
