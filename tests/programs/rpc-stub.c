/*
 * rpc-stub: stands in for rpcbind and mountd on the loopback's port 111, so that the kernel will
 * serve and mount NFS 3. It agrees to every registration, and gives the export with fsid 0 to every
 * mount. It also serves NFS 2 there: a folder with room for one small file, of which a read gets at
 * most four bytes. It leaves a child listening, and prints that one's pid.
 */
#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	NFS_PROGRAM = 100003,
	MOUNT_PROGRAM = 100005,
	MOUNT_PROCEDURE = 1
};

/* The words of a call. */
enum {
	CALL_XID,
	CALL_PROGRAM = 3,
	CALL_VERSION,
	CALL_PROCEDURE,
	CALL_CREDENTIALS
};

/* From RFC 1094. */
enum {
	NFS_GETATTR = 1,
	NFS_SETATTR,
	NFS_LOOKUP = 4,
	NFS_READ = 6,
	NFS_WRITE = 8,
	NFS_CREATE,
	NFS_REMOVE,
	NFS_RENAME,
	NFS_STATFS = 17,

	NFS_NO_ENTRY = 2,
	HANDLE_WORDS = 8
};

/* Each is the file's type in NFS, its number, and the first word of its handle. */
enum node {
	THE_FILE = 1,
	THE_FOLDER
};

struct file {
	char name[32], data[32];
	uint32_t size;
};

struct reply {
	uint32_t words[64];
	size_t count;
};

static const uint32_t last_fragment = 0x80000000;

static void add_words(struct reply *reply, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		reply->words[reply->count++] = htonl(words[i]);
}

#define ADD(reply, ...)                                                                            \
	add_words(reply, (const uint32_t[]){ __VA_ARGS__ },                                        \
		  sizeof((const uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t))

static void add_handle(struct reply *reply, enum node node)
{
	ADD(reply, node, 0, 0, 0, 0, 0, 0, 0);
}

static void add_attributes(struct reply *reply, enum node node, const struct file *file)
{
	uint32_t mode = (node == THE_FILE ? S_IFREG : S_IFDIR) | 0777;

	ADD(reply, node, mode, 1, 0, 0, node == THE_FILE ? file->size : 0, 4096, 0, 1, 1, node);
	ADD(reply, 1, 0, 1, 0, 1, 0);
}

/* What follows a counted string. */
static const uint32_t *after(const uint32_t *string)
{
	return string + 1 + (ntohl(*string) + 3) / 4;
}

static void get_name(const uint32_t *string, char name[static 32])
{
	snprintf(name, 32, "%.*s", (int)ntohl(*string), (const char *)(string + 1));
}

static void answer_read(struct reply *reply, uint32_t offset, const struct file *file)
{
	uint32_t left = offset < file->size ? file->size - offset : 0, size = left < 4 ? left : 4;

	add_attributes(reply, THE_FILE, file);
	ADD(reply, size);
	if (size)
		memcpy(&reply->words[reply->count++], file->data + offset, size);
}

static void answer_nfs(struct reply *reply, uint32_t procedure, const uint32_t *handle,
		       struct file *file)
{
	const uint32_t *rest = handle + HANDLE_WORDS;
	char name[32];

	if (procedure == NFS_CREATE)
		get_name(rest, file->name);
	if (procedure == NFS_LOOKUP) {
		get_name(rest, name);
		if (strcmp(name, file->name) != 0) {
			ADD(reply, NFS_NO_ENTRY);
			return;
		}
	}
	ADD(reply, 0);
	switch (procedure) {
	case NFS_GETATTR:
	case NFS_SETATTR:
		add_attributes(reply, ntohl(*handle), file);
		break;
	case NFS_LOOKUP:
	case NFS_CREATE:
		add_handle(reply, THE_FILE);
		add_attributes(reply, THE_FILE, file);
		break;
	case NFS_READ:
		answer_read(reply, ntohl(rest[0]), file);
		break;
	case NFS_WRITE:
		file->size = ntohl(rest[3]) % sizeof(file->data);
		memcpy(file->data, rest + 4, file->size);
		add_attributes(reply, THE_FILE, file);
		break;
	case NFS_REMOVE:
		*file = (struct file){};
		break;
	case NFS_RENAME:
		get_name(after(rest) + HANDLE_WORDS, file->name);
		break;
	case NFS_STATFS:
		ADD(reply, 4096, 4096, 1, 1, 1);
		break;
	}
}

static void answer(struct reply *reply, const uint32_t *call, struct file *file)
{
	uint32_t program = ntohl(call[CALL_PROGRAM]), procedure = ntohl(call[CALL_PROCEDURE]);
	const uint32_t *verifier = after(call + CALL_CREDENTIALS + 1);

	/* A reply, accepted, with an empty verifier, and successful. */
	ADD(reply, ntohl(call[CALL_XID]), 1, 0, 0, 0, 0);
	if (program == NFS_PROGRAM) {
		answer_nfs(reply, procedure, after(verifier + 1), file);
	} else if (program != MOUNT_PROGRAM || procedure != MOUNT_PROCEDURE) {
		ADD(reply, 1); /* true */
	} else if (ntohl(call[CALL_VERSION]) == 3) {
		/* No error; a handle of 8 bytes; and one flavour, AUTH_UNIX. */
		ADD(reply, 0, 8, 0x01000100, 0, 1, 1);
	} else {
		ADD(reply, 0);
		add_handle(reply, THE_FOLDER);
	}
}

static void serve(int fd)
{
	uint32_t mark, call[256];
	struct file file = {};

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	while (recv(fd, &mark, sizeof(mark), MSG_WAITALL) == sizeof(mark)) {
		size_t size = ntohl(mark) & ~last_fragment;
		struct reply reply = { .count = 1 };

		if (size > sizeof(call) || recv(fd, call, size, MSG_WAITALL) != (ssize_t)size)
			return;
		answer(&reply, call, &file);
		reply.words[0] = htonl(last_fragment | 4 * (reply.count - 1));
		if (write(fd, reply.words, 4 * reply.count) < 0)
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
