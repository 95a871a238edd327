/* Puts the memory of layout.h into a traced process and into the recorder, and takes it out. */
#pragma once

#include "base/error.h"
#include "path/translate/inject.h"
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

/* Ends the recorder's side, and adds the process's side to its space's leftovers. */
void share_destroy(struct share *share, struct space *space);

/* Finds or makes a slot that no thread has, and takes it. Returns its index, or -1. */
int share_take_slot(struct share *share, struct task *task, struct error *error);

bool share_overlaps(const struct share *share, struct address_range range);

/* Has @task unmap its space's leftovers. */
void share_unmap_leftovers(struct task *task);

/* Says that the program is about to use @range for something of its own. */
void share_cede_leftovers(struct space *space, struct address_range range);
