/* Two scripts are compiled and interpreted in one process, a step of each in turn. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "run/facts.h"
#include "run/session.h"
#include "runtime/native.h"
#include "sema/sema.h"
#include "syntax/library.h"
#include "unit.h"

struct compilation {
	/* Set by the test. */
	const char *name, *text, *release;
	bool guru_mode;
	u64 string_size;

	struct arena arena;
	struct diagnostics diagnostics;
	struct resolver resolver;
	struct facts facts;
	struct parse_environment environment;
	struct sema_options sema;
	struct output_files files;
	struct session_options options;
	const struct script *script;
	const struct program *program;
	struct session *session;
	struct text messages, output;
};

static void take_message(void *messages, const char *bytes, size_t size)
{
	text_add(messages, bytes, size);
}

static void parse(struct compilation *one)
{
	one->diagnostics.json = (struct diag_sink){ .write = take_message, .data = &one->messages };
	one->resolver = (struct resolver){
		.arena = &one->arena,
		.diagnostics = &one->diagnostics,
		.name = one->name,
		.release = one->release,
	};
	facts_init(&one->facts, &one->resolver, one->guru_mode);
	one->environment = (struct parse_environment){
		.arena = &one->arena,
		.diagnostics = &one->diagnostics,
		.fact = facts_of_system,
		.fact_data = &one->facts,
	};
	assert_true(library_open(&one->environment, &(struct names){}));
	one->script = parse_script(&one->environment, source_new(&one->environment, one->name,
								 one->text, strlen(one->text)));
	assert_non_null(one->script);
}

static void compile(struct compilation *one)
{
	one->sema = (struct sema_options){
		.environment = &one->environment,
		.resolver = &one->resolver,
		.executors = executors,
		.limits = { .slow_actions = 1000,
			    .nesting = 16,
			    .string_size = one->string_size ?: 128,
			    .map_entries = 16 },
		.session_fact = facts_of_session,
	};
	one->program = sema_compile(&one->sema, one->script);
}

static void begin(struct compilation *one)
{
	one->options = (struct session_options){
		.resolver = &one->resolver,
		.limits = one->sema.limits,
		.files = &one->files,
	};
	assert_true(output_files_open(&one->files, memfd_create("output", 0), &(struct error){}));
	assert_non_null(one->program);
	one->session = session_begin(one->program, &one->options);
	assert_non_null(one->session);
}

static bool end(struct compilation *one)
{
	bool succeeded = session_end(one->session);
	struct error error;

	lseek(one->files.file.fd, 0, SEEK_SET);
	assert_true(file_read_descriptor(one->files.file.fd, "output", &one->output, &error));
	close(one->files.file.fd);
	return succeeded;
}

/* Nothing may be left with the process. */
static void release(struct compilation *one)
{
	resolver_finish(&one->resolver);
	arena_free(&one->arena);
	text_free(&one->messages);
	text_free(&one->output);
	assert_int_equal(process_diagnostics.error_count, 0);
	assert_null(current_runtime);
}

static size_t count_of(const struct text *text, const char *wanted)
{
	size_t count = 0;

	for (const char *at = text_string(text); (at = strstr(at, wanted)); at++)
		count++;
	return count;
}

/* The same globals lie at the same refs in both heaps. */
#define COUNTING                                                                                   \
	"global n, seen\n"                                                                         \
	"probe begin { println(module_name(), %( guru_mode == 1 %? \" guru\" %: \" plain\" %),\n"  \
	"                      %( kernel_v >= \"6\" %? \" new\" %: \" old\" %)) }\n"               \
	"probe end { foreach (k+ in seen) printf(\"%d=%s \", k, seen[k]) }\n"

static void sessions_share_nothing(void **state UNUSED)
{
	struct compilation good = {
		.name = "good",
		.release = "6.1.0",
		.text = COUNTING "probe timer.ms(1) { seen[++n] = \"a\"; if (n == 4) exit() }",
	};
	struct compilation bad = {
		.name = "bad",
		.release = "5.4.0",
		.guru_mode = true,
		.string_size = 16,
		.text = COUNTING "probe timer.ms(1) { unread = 1; n += 10; warn(\"tick\")\n"
				 "seen[n] = sprint(100 / (30 - n), \"abcdefghijklmnopqrst\") }",
	};

	parse(&good);
	parse(&bad);
	compile(&bad);
	compile(&good);
	begin(&good);
	begin(&bad);

	/* The bad one fails at its third tick, and the good one must outlive it. */
	for (bool any_runs = true; any_runs;) {
		any_runs = session_step(bad.session);
		any_runs |= session_step(good.session);
	}
	assert_false(end(&bad));
	assert_true(end(&good));

	assert_string_equal(text_string(&good.output), "good plain new\n1=a 2=a 3=a 4=a ");
	assert_string_equal(text_string(&good.messages), "");
	assert_int_equal(good.diagnostics.error_count, 0);

	assert_string_equal(text_string(&bad.output), "bad guru old\n");
	assert_int_equal(count_of(&bad.messages, "'unread' is never read"), 1);
	assert_int_equal(count_of(&bad.messages, "\"text\":\"tick\""), 3);
	assert_int_equal(count_of(&bad.messages, "\"division by 0\",\"at\":\"bad:6:22\""), 1);
	assert_int_equal(count_of(&bad.messages, "strings to MAXSTRINGLEN"), 1);
	assert_int_equal(bad.diagnostics.error_count, 1);
	release(&bad);
	release(&good);
}

static void settings_and_quotas_are_separate(void **state UNUSED)
{
	AUTO_TEXT struct text noisy = {};

	for (int i = 0; i <= DIAG_MOST_SHOWN; i++)
		text_printf(&noisy, "probe begin { unread = %d }\n", i);

	struct compilation all[] = {
		{ .name = "strict", .text = noisy.bytes, .diagnostics.warnings_are_errors = true },
		{ .name = "quiet", .text = noisy.bytes, .diagnostics.hide_warnings = true },
		{ .name = "usual", .text = "probe begin { unread = 1 }" },
		{ .name = "empty", .text = "global x" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		parse(&all[i]);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		compile(&all[i]);
	assert_null(all[0].program);
	assert_int_equal(count_of(&all[0].messages, "never read"), DIAG_MOST_SHOWN);
	assert_int_equal(count_of(&all[0].messages, "only the first 100 warnings"), 1);
	assert_non_null(all[1].program);
	assert_string_equal(text_string(&all[1].messages), "");
	assert_non_null(all[2].program);
	assert_int_equal(count_of(&all[2].messages, "never read"), 1);
	assert_null(all[3].program);
	assert_string_equal(text_string(&all[3].messages),
			    "{\"type\":\"error\",\"text\":\"no probes found\"}\n");
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		release(&all[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sessions_share_nothing),
		cmocka_unit_test(settings_and_quotas_are_separate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
