/* Where there is no translator. Nothing but the first function is ever called. */
#include "path/translate/translator.h"

bool translator_is_available(void)
{
	return false;
}

struct translator *translator_create(UNUSED struct path_writer *writer,
				     UNUSED const struct translator_options *options)
{
	return NULL;
}

void translator_destroy(UNUSED struct translator *translator)
{
}

bool translator_enter(UNUSED struct translator *translator, UNUSED struct task *task)
{
	return false;
}

int translator_leave(UNUSED struct translator *translator, UNUSED struct task *task,
		     UNUSED int signal)
{
	return 0;
}

void translator_withdraw(UNUSED struct translator *translator, UNUSED struct task *task)
{
}

void translator_release(UNUSED struct translator *translator, UNUSED struct task *task)
{
}

void translator_drop(UNUSED struct translator *translator, UNUSED struct space *space)
{
}

bool translator_serve(UNUSED struct translator *translator)
{
	return false;
}

void translator_collect(UNUSED struct translator *translator)
{
}

size_t translator_doorbells(UNUSED struct translator *translator, UNUSED struct futex_waitv *words,
			    UNUSED size_t room)
{
	return 0;
}

void translator_make_way(UNUSED struct translator *translator, UNUSED struct task *task,
			 UNUSED struct address_range range)
{
}

void translator_forget(UNUSED struct space *space, UNUSED struct address_range range)
{
}

void translator_reconsider(UNUSED struct translator *translator, UNUSED struct task *task)
{
}

bool translator_owns(UNUSED const struct space *space, UNUSED u64 address)
{
	return false;
}

void translator_add_section(UNUSED struct space *space, UNUSED const struct rseq_section *section)
{
}
