/* input.char and input.line: spile's standard input, read in the event loop. */
#include <termios.h>
#include <unistd.h>

#include "provider/provider.h"

struct input {
	struct loop *loop;
	VEC(struct attachment *) attachments;
	struct text line;

	bool changed_terminal;
	struct termios terminal; /* as it was */
};

static bool wants_characters(const struct site *site)
{
	return ends_with(site->point, "char");
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    UNUSED struct error *error)
{
	site_add(resolver, sites, &input_provider, point_name(resolver, point))->trigger =
		TRIGGER_FIRED;
	return true;
}

static const char *local_name(const struct site *site)
{
	return wants_characters(site) ? "char" : "line";
}

static bool local(UNUSED struct resolver *resolver, const struct site *site,
		  struct site_local *wanted)
{
	wanted->function = FUNCTION_REQUEST;
	return streq(wanted->name, local_name(site));
}

static void locals(struct resolver *resolver, const struct site *site, struct names *names)
{
	vec_push_in(resolver->arena, names, local_name(site));
}

static void fire(const struct input *input, bool is_character, const char *text)
{
	vec_for_each(attachment, &input->attachments)
		for (size_t i = 0; i < (*attachment)->count; i++)
			if (wants_characters((*attachment)->sites[i]) == is_character)
				(*attachment)->fire(*attachment, i, text);
}

static void end_line(struct input *input)
{
	if (input->line.length)
		fire(input, false, text_string(&input->line));
	text_truncate(&input->line, 0);
}

static void read_input(void *data)
{
	struct input *input = data;
	char bytes[256];
	ssize_t count = read(STDIN_FILENO, bytes, sizeof(bytes));

	if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) {
		loop_forget(input->loop, STDIN_FILENO);
		end_line(input);
	}
	for (ssize_t i = 0; i < count; i++) {
		fire(input, true, (char[]){ bytes[i], '\0' });
		if (bytes[i] && input->line.length < STRING_SIZE_LIMIT)
			text_add_char(&input->line, bytes[i]);
		if (bytes[i] == '\n')
			end_line(input);
	}
}

static void destroy(void *state)
{
	struct input *input = state;

	if (input->changed_terminal)
		tcsetattr(STDIN_FILENO, TCSANOW, &input->terminal);
	text_free(&input->line);
}

/* A terminal otherwise buffers input until the end of the line. */
static void take_each_key(struct input *input)
{
	if (input->changed_terminal || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    tcgetattr(STDIN_FILENO, &input->terminal) < 0)
		return;

	struct termios direct = input->terminal;

	direct.c_lflag &= ~(ICANON | ECHO);
	direct.c_cc[VMIN] = 1;
	direct.c_cc[VTIME] = 0;
	input->changed_terminal = tcsetattr(STDIN_FILENO, TCSANOW, &direct) == 0;
}

static bool attach(struct attachment *attachment, UNUSED struct error *error)
{
	struct input *input =
		resolver_state(attachment->resolver, "input", sizeof(*input), destroy);

	if (!input->loop)
		loop_watch(attachment->loop, STDIN_FILENO, read_input, input);
	input->loop = attachment->loop;
	vec_push_in(attachment->resolver->arena, &input->attachments, attachment);
	for (size_t i = 0; i < attachment->count; i++)
		if (wants_characters(attachment->sites[i]))
			take_each_key(input);
	return true;
}

const struct provider input_provider = {
	.forms = (const char *const[]){ "input.{char,line}", NULL },
	.mechanism = "procfs",
	.resolve = resolve,
	.local = local,
	.locals = locals,
	.attach = attach,
};
