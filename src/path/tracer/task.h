/*
 * One traced thread: its registers while ptrace has it stopped, and its stream in the recording.
 * A thread can be killed at any moment, and its death is reported in due course. So a ptrace
 * request that fails is no error here.
 */
#pragma once

#include "path/tracer/rseq.h"
#include "path/tracer/throttle.h"
#include "sys/inject.h"

struct task_report {
	int tid, status;
};

/* Reports from waitpid() that came while one thread was being waited for. */
struct task_reports {
	VEC(struct task_report) queue;
	size_t next;
	struct task *critical; /* while this is set, no other thread is served; see rseq.h */
};

/* An aarch64 load-exclusive, and what follows it up to the store, which must run without a stop. */
struct exclusive_run {
	u64 end; /* or 0 */
	size_t branch_count;
	struct instruction branches[3];
};

struct task {
	int tid, pid, parent;
	const struct path_source *source; /* that has resumed it and awaits its stop; or NULL */
	void *source_data;		  /* for the source that runs it */
	struct traced_space *space;
	struct task_reports *reports;

	struct user_regs_struct registers;
	bool registers_changed;
	bool is_foreign;      /* it is 32-bit */
	bool owes_stop;	      /* it was resumed during a group stop, and must stop again */
	unsigned restarts;    /* of one system call that would not have been interrupted untraced */
	bool is_dying;	      /* a report of its end is queued, so it must be left alone */
	bool finishes_write;  /* it runs the code of sys/short_write.h */
	bool is_released;     /* it is to be detached, so that another program can trace it */
	bool awaits_release;  /* of others, and is kept stopped until then */
	bool has_only_paused; /* to take signals, since its last stop */
	struct cut_call call;
	int last_signal;
	struct throttle throttle;
	u64 rseq;		     /* the address of its rseq_cs, or 0 */
	struct rseq_section section; /* that it is being stepped through, if it is critical */

	struct path_stream *stream; /* NULL until its first stop */
	struct path_place position; /* of the next instruction, according to the stream */
	enum path_move move;	    /* the reason to record if it is next found elsewhere */

	/* The instruction at which it was last resumed. */
	struct instruction instruction;
	u8 code[INSTRUCTION_MAX_LENGTH];
	struct exclusive_run exclusive;
	bool steps_itself; /* it had set the trap flag */
	bool has_mask;	   /* .mask is to be put back after the step */
	u64 mask;

	long syscall; /* that it is inside, or -1 */
	u64 arguments[6];
};

/* The next report about any thread, without waiting. */
bool task_poll(struct task_reports *reports, struct task_report *report);

/* Waits until a report about @task is queued. Fails if it has died and none can come yet. */
bool task_await_report(struct task *task);

/*
 * Sees to it that the thread runs none of its code until its next report has been served. Returns
 * whether it is stopped, and its registers have been read; it may instead be stuck in the kernel.
 */
bool task_hold(struct task *task);

/* Waits for the thread's next stop, and takes its status. Fails if the thread is dying instead. */
bool task_await(struct task *task, int *status);

/* Registers are read at each stop, and written back on resuming if .registers_changed is set. */
bool task_read_registers(struct task *task);
void task_write_registers(struct task *task);
void task_resume(struct task *task, int request, int signal);

/* Has it stop soon. If it is stopped now, it stops again before it runs any instruction. */
void task_interrupt(const struct task *task);

bool task_get_mask(const struct task *task, u64 *mask);
void task_set_mask(const struct task *task, u64 mask);

/* Under a seccomp filter of its own, a process might be killed for a call that it is made to make.
 */
bool task_may_be_injected(const struct task *task);

/* Makes system calls in the stopped thread; see sys/inject.h. */
void task_begin_injection(struct task *task, struct injection *injection);
void task_end_injection(struct task *task, struct injection *injection);

/* Decodes task->instruction at the thread's pc, and records a move if that is not its position. */
void task_fetch_instruction(struct task *task);

/* These add to the stream, from the current position and at the current time. */
void task_note(struct task *task, enum path_kind kind, struct path_place to, u64 value,
	       const char *text);
void task_branch(struct task *task, enum path_kind kind, struct path_place to);

/* Says which region the current position turned out to be in. */
void task_enter_region(struct task *task, u32 region);

/* The place of the instruction at @address. */
struct path_place task_place(struct task *task, u64 address);
