/* Writes the probe that prints, at the very end, each global that the script sets and never reads.
 */
#include "sema/compiler.h"

static const char *conversion_for(struct inference *type)
{
	return type_of(type) == TYPE_STRING ? "\\\"%#s\\\"" : "%d";
}

static void write_statement(struct variable *global, unsigned serial, struct text *script)
{
	AUTO_TEXT struct text keys = {};
	AUTO_TEXT struct text label = {};
	AUTO_TEXT struct text element = {};

	text_add_string(&label, global->name);
	text_add_string(&element, global->name);
	for (int i = 0; i < global->key_count; i++) {
		text_printf(&keys, ", __key%u_%d", serial, i);
		text_printf(&label, "%c%s", i ? ',' : '[', conversion_for(&global->keys[i]));
	}
	if (global->key_count) {
		text_add_char(&label, ']');
		text_printf(&element, "[%s]", keys.bytes + 2);
		text_printf(script, "foreach ([%s] in %s-)\n", keys.bytes + 2, global->name);
	}

	const char *value = element.bytes, *arguments = text_string(&keys);

	if (type_of(&global->type) != TYPE_STATS) {
		text_printf(script, "printf(\"%s=%s\\n\"%s, %s);\n", label.bytes,
			    conversion_for(&global->type), arguments, value);
		return;
	}
	text_printf(script,
		    "if (@count(%s)) printf(\"%s @count=%%d @min=%%d @max=%%d @sum=%%d "
		    "@avg=%%d\\n\"%s, "
		    "@count(%s), @min(%s), @max(%s), @sum(%s), @avg(%s));\n",
		    value, label.bytes, arguments, value, value, value, value, value);
	text_printf(script, "else printf(\"%s @count=0x0\\n\"%s);\n", label.bytes, arguments);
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
		write_statement(global, serial++, &script);
		text_add_string(&script, "}\n");
	}
	if (!serial)
		return;

	struct source source = { "<unread globals>", arena_strdup(compiler->arena, script.bytes),
				 script.length, true };

	compiler->report_source = arena_copy(compiler->arena, &source, sizeof(source));

	const struct script *report =
		parse_script(compiler->options->environment, compiler->report_source);

	if (report)
		import_script(compiler, report);
	analyse_probes(compiler, first);
}
