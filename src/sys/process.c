#include "sys/process.h"

#include <dirent.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_FLAGS = 9,
	FIELD_START = 22,
};

enum {
	PF_FORKNOEXEC = 0x40
};

char *process_status(int tid, const char *field)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", tid);
	AUTO_FREE char *label = xasprintf("\n%s:\t", field);
	AUTO_TEXT struct text status = {};
	const char *value;

	text_add_char(&status, '\n');
	if (!file_read(path, &status, IGNORE_ERROR) || !(value = strstr(status.bytes, label)))
		return NULL;
	value += strlen(label);
	return xasprintf("%.*s", (int)strcspn(value, "\n"), value);
}

u64 process_signals(int tid, const char *field)
{
	AUTO_FREE char *text = process_status(tid, field);

	return text ? strtoull(text, NULL, 16) : 0;
}

u64 process_due_signals(int tid)
{
	return (process_signals(tid, "SigPnd") | process_signals(tid, "ShdPnd")) &
	       ~process_signals(tid, "SigBlk");
}

long process_status_number(int tid, const char *field)
{
	AUTO_FREE char *value = process_status(tid, field);

	return value ? strtol(value, NULL, 10) : 0;
}

u64 process_stat_field(int pid, int tid, int position)
{
	AUTO_FREE char *path = tid ? xasprintf("/proc/%d/task/%d/stat", pid, tid) :
				     xasprintf("/proc/%d/stat", pid);
	AUTO_TEXT struct text text = {};
	const char *at =
		file_read(path, &text, IGNORE_ERROR) ? strrchr(text_string(&text), ')') : NULL;

	for (int field = FIELD_STATE; at && field <= position; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

int process_inner_id(int tid)
{
	AUTO_FREE char *ids = process_status(tid, "NSpid");

	return ids ? (int)strtol(strrchr(ids, '\t') ?: ids, NULL, 10) : tid;
}

bool process_shares_memory(int pid, int other)
{
	return syscall(SYS_kcmp, process_live_thread(pid), other, KCMP_VM, 0, 0) == 0;
}

static struct process_ids list_numbered(const char *path)
{
	DIR *folder = opendir(path);
	struct process_ids ids = {};

	if (!folder)
		return ids;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			vec_push(&ids, (int)strtol(entry->d_name, NULL, 10));
	closedir(folder);
	return ids;
}

struct process_ids process_list_ids(void)
{
	return list_numbered("/proc");
}

struct process_ids process_list_threads(int pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);

	return list_numbered(path);
}

static bool has_memory(int tid)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", tid);
	char byte;

	return readlink(link, &byte, 1) >= 0 || errno != ENOENT;
}

int process_live_thread(int pid)
{
	if (has_memory(pid))
		return pid;

	AUTO_VEC struct process_ids threads = process_list_threads(pid);

	vec_for_each(tid, &threads)
		if (has_memory(*tid))
			return *tid;
	return pid;
}

/* The name is in parentheses, and may hold any character. */
static bool read_entry(int pid, struct process_entry *entry)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
	AUTO_TEXT struct text text = {};
	char *name, *rest;

	if (!file_read(path, &text, IGNORE_ERROR) || !(name = strchr(text_string(&text), '(')) ||
	    !(rest = strrchr(name, ')')) || !rest[1])
		return false;
	*entry = (struct process_entry){ .pid = pid };
	snprintf(entry->name, sizeof(entry->name), "%.*s", (int)(rest - name - 1), name + 1);
	rest += strlen(") ");
	for (int field = FIELD_STATE; rest && field <= FIELD_START; field++) {
		u64 number = strtoull(strsep(&rest, " "), NULL, 10);

		if (field == FIELD_PARENT)
			entry->parent = (int)number;
		else if (field == FIELD_FLAGS)
			entry->is_only_forked = number & PF_FORKNOEXEC;
		else if (field == FIELD_START)
			entry->start_ns = number * (1000000000 / sysconf(_SC_CLK_TCK));
	}
	return true;
}

void process_list_all(struct process_list *list)
{
	AUTO_VEC struct process_ids pids = process_list_ids();
	struct process_entry entry;

	vec_for_each(pid, &pids)
		if (read_entry(*pid, &entry))
			vec_push(list, entry);
}

struct process_ids process_list_family(int pid)
{
	AUTO_VEC struct process_list processes = {};
	struct process_ids family = {};

	process_list_all(&processes);
	vec_push(&family, pid);
	for (size_t i = 0; i < family.count && i <= processes.count; i++)
		vec_for_each(process, &processes)
			if (process->parent == family.items[i] && process->pid != getpid())
				vec_push(&family, process->pid);
	return family;
}
