/* Writes a last `end` probe, which prints each global that the script sets and never reads. */
#include "sema/compiler.h"

/* The pieces of the formats that show a global. */
struct style {
	const char *name, *string;
	const char *keys[2], *no_keys; /* before and after them */
	const char *value[2];
	const char *stats, *empty_stats;
	const char *large_stats; /* with the sum in two parts, since it may not fit in one number */
};

static const struct style plain = {
	.name = "",
	.string = "\"%#s\"",
	.keys = { "[", "]" },
	.no_keys = "",
	.value = { "=", "\n" },
	.stats = " @count=%d @min=%d @max=%d @sum=%d @avg=%d\n",
	.large_stats = " @count=%d @min=%d @max=%d @sum=%d%018d @avg=%d\n",
	.empty_stats = " @count=0x0\n",
};

static const struct style json = {
	.name = "{\"type\":\"global\",\"name\":\"",
	.string = "%s",
	.keys = { "\",\"key\":[", "]" },
	.no_keys = "\",\"key\":[]",
	.value = { ",\"value\":", "}\n" },
	.stats = ",\"value\":{\"count\":%d,\"min\":%d,\"max\":%d,\"sum\":%d,\"avg\":%d}}\n",
	.large_stats =
		",\"value\":{\"count\":%d,\"min\":%d,\"max\":%d,\"sum\":%d%018d,\"avg\":%d}}\n",
	.empty_stats = ",\"value\":{\"count\":0}}\n",
};

static const char *conversion_for(const struct style *style, struct inference *type)
{
	return type_of(type) == TYPE_STRING ? style->string : "%d";
}

/* Writes a printf up to its last key. */
static void begin_print(const char *label, const char *rest, const char *keys, struct text *script)
{
	AUTO_FREE char *format = xasprintf("%s%s", label, rest);

	text_add_string(script, "printf(");
	text_add_quoted(script, format);
	text_add_string(script, keys);
}

static void write_statement(const struct style *style, struct variable *global, unsigned serial,
			    struct text *script)
{
	AUTO_TEXT struct text keys = {};
	AUTO_TEXT struct text label = {};
	AUTO_TEXT struct text element = {};

	text_printf(&label, "%s%s", style->name, global->name);
	text_add_string(&element, global->name);
	for (int i = 0; i < global->key_count; i++) {
		text_printf(&keys, ", __key%u_%d", serial, i);
		text_printf(&label, "%s%s", i ? "," : style->keys[0],
			    conversion_for(style, &global->keys[i]));
	}
	text_add_string(&label, global->key_count ? style->keys[1] : style->no_keys);
	if (global->key_count) {
		text_printf(&element, "[%s]", keys.bytes + 2);
		text_printf(script, "foreach ([%s] in %s-)\n", keys.bytes + 2, global->name);
	}

	const char *value = element.bytes, *arguments = text_string(&keys);

	if (type_of(&global->type) != TYPE_STATS) {
		text_printf(&label, "%s%s", style->value[0], conversion_for(style, &global->type));
		begin_print(label.bytes, style->value[1], arguments, script);
		text_printf(script, ", %s);\n", value);
		return;
	}
	text_printf(script, "if (@count(%s) && @sum_upper(%s)) ", value, value);
	begin_print(label.bytes, style->large_stats, arguments, script);
	text_printf(
		script,
		", @count(%s), @min(%s), @max(%s), @sum_upper(%s), @sum_lower(%s), @avg(%s));\n",
		value, value, value, value, value, value);
	text_printf(script, "else if (@count(%s)) ", value);
	begin_print(label.bytes, style->stats, arguments, script);
	text_printf(script, ", @count(%s), @min(%s), @max(%s), @sum(%s), @avg(%s));\nelse ", value,
		    value, value, value, value);
	begin_print(label.bytes, style->empty_stats, arguments, script);
	text_add_string(script, ");\n");
}

void add_report(struct compiler *compiler)
{
	AUTO_TEXT struct text script = {};
	size_t first = compiler->probes.count;
	unsigned serial = 0;

	vec_for_each(item, &compiler->global_list) {
		struct variable *global = *item;

		if (global->span.source != compiler->script_source || global->uses & USE_READ ||
		    !(global->uses & USE_WRITE) || global->key_count < 0)
			continue;
		text_printf(&script, "probe end(%" PRId64 ") {\n", INT64_MAX);
		write_statement(compiler->options->json ? &json : &plain, global, serial++,
				&script);
		text_add_string(&script, "}\n");
	}
	if (!serial)
		return;

	struct source source = { "<unread globals>", arena_strdup(compiler->arena, script.bytes),
				 script.length, true, compiler->diagnostics };

	compiler->report_source = arena_copy(compiler->arena, &source, sizeof(source));

	const struct script *report =
		parse_script(compiler->options->environment, compiler->report_source);

	if (report)
		import_script(compiler, report);
	analyse_probes(compiler, first);
}
