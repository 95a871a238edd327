/* What /proc says about running processes. */
#pragma once

#include "base/vec.h"

/* A field of /proc/TID/status: as text, to be freed, or NULL; and as a number, or 0. */
char *process_status(int tid, const char *field);
long process_status_number(int tid, const char *field);

/* One of its sets of signals, such as SigCgt. */
u64 process_signals(int tid, const char *field);

/* Those that are pending for the thread or its process, and that it does not block. */
u64 process_due_signals(int tid);

/* A number in the stat file of thread @tid, or for 0 of the process, as proc(5) counts; or 0. */
u64 process_stat_field(int pid, int tid, int position);

/* The ID that a task has in its own pid namespace. */
int process_inner_id(int tid);

/* Whether two processes have one address space, as after vfork(). */
bool process_shares_memory(int pid, int other);

/*
 * The ID under which /proc shows the memory, files and root of process @pid. That is @pid itself,
 * unless its main thread has exited and left others running.
 */
int process_live_thread(int pid);

struct process_ids VEC_OF(int);

/* The ID of every process, and of every thread of one. Free them with vec_free(). */
struct process_ids process_list_ids(void);
struct process_ids process_list_threads(int pid);

/* Process @pid and its descendants, other than spile itself and its own. */
struct process_ids process_list_family(int pid);

struct process_entry {
	int pid, parent;
	char name[16];
	bool is_only_forked; /* it has not called execve() */
	u64 start_ns;	     /* on CLOCK_BOOTTIME, rounded down to a clock tick */
};

struct process_list VEC_OF(struct process_entry);

/* Adds every process. Free the list with vec_free(). */
void process_list_all(struct process_list *list);
