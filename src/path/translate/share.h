/* Puts the memory of layout.h into a traced process and into the recorder, and takes it out. */
#pragma once

#include "path/tracer/task.h"
#include "path/translate/layout.h"

struct share_slot {
	struct shared_thread *thread;
	u64 address; /* in the process */
	bool is_taken;
};

struct share {
	int fd;
	u32 code_size;
	u8 *code;
	u32 *landings;
	struct shared_header *header;
	u64 address, header_address; /* in the process */
	VEC(struct share_slot) slots;
};

/* The process's children do not inherit it. Even after a failure, it must be destroyed. */
bool share_create(struct share *share, struct task *task, u32 code_size, struct error *error);

/* Unmaps the recorder's side. The process's side is added to @leftovers, to be unmapped later. */
void share_destroy(struct share *share, struct ranges *leftovers);

/* Finds or makes a slot that no thread has, and takes it. Returns its index, or -1. */
int share_take_slot(struct share *share, struct task *task, struct error *error);

bool share_overlaps(const struct share *share, struct range range);

/* Has @task unmap them all. */
void leftovers_unmap(struct ranges *leftovers, struct task *task);

/* Leaves out @range, which the program is about to use for something of its own. */
void leftovers_remove(struct ranges *leftovers, struct range range);
