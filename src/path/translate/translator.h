/* Runs traced threads from translated copies of their code, which log each branch. */
#pragma once

#include <linux/futex.h>

#include "path/record/task.h"

struct translator;

bool translator_is_available(void);
struct translator *translator_create(struct path_writer *writer, u64 cache_size, bool time_calls);
void translator_destroy(struct translator *translator);

bool translator_enter(struct translator *translator, struct task *task);
void translator_leave(struct translator *translator, struct task *task, int signal);
void translator_withdraw(struct translator *translator, struct task *task);
void translator_release(struct translator *translator, struct task *task);
void translator_drop(struct translator *translator, struct space *space);

bool translator_serve(struct translator *translator);
void translator_collect(struct translator *translator);
size_t translator_doorbells(struct translator *translator, struct futex_waitv *words, size_t room);

void translator_make_way(struct task *task, u64 start, u64 end);
void translator_forget(struct space *space, u64 start, u64 end);
void translator_reconsider(struct task *task);
