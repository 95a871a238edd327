/*
 * rpc-stub: stands in for rpcbind and mountd on the loopback's port 111, so that the kernel will
 * serve and mount NFS 3. It agrees to every registration, and gives the export with fsid 0 to every
 * mount. It leaves a child listening, and prints that one's pid.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum {
	MOUNT_PROGRAM = 100005,
	MOUNT_PROCEDURE = 1
};

enum {
	CALL_XID,
	CALL_PROGRAM = 3,
	CALL_PROCEDURE = 5
};

static const uint32_t last_fragment = 0x80000000;

static void serve(int fd)
{
	uint32_t mark, call[256];

	while (recv(fd, &mark, sizeof(mark), MSG_WAITALL) == sizeof(mark)) {
		size_t size = ntohl(mark) & ~last_fragment;

		if (size > sizeof(call) || recv(fd, call, size, MSG_WAITALL) != (ssize_t)size)
			return;

		/* A reply, accepted, with an empty verifier, successful, and then "true". */
		uint32_t reply[13] = { 0, call[CALL_XID], htonl(1), 0, 0, 0, 0, htonl(1) };
		size_t words = 8;

		if (ntohl(call[CALL_PROGRAM]) == MOUNT_PROGRAM &&
		    ntohl(call[CALL_PROCEDURE]) == MOUNT_PROCEDURE) {
			/* No error; a handle of 8 bytes; and one flavour, AUTH_UNIX. */
			const uint32_t result[] = { 0, 8, 0x01000100, 0, 1, 1 };

			for (words = 7; words < 13; words++)
				reply[words] = htonl(result[words - 7]);
		}
		reply[0] = htonl(last_fragment | 4 * (words - 1));
		if (write(fd, reply, 4 * words) < 0)
			return;
	}
}

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(111),
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 8))
		err(1, "cannot listen");

	pid_t child = fork();

	if (child)
		return printf("%d\n", child) < 0;
	close(STDOUT_FILENO);
	for (int fd; (fd = accept(listener, NULL, NULL)) >= 0; close(fd)) {
		if (!fork()) {
			serve(fd);
			break;
		}
	}
}
