#include "sema/builtins.h"

#include "sema/lower.h"

static const struct builtin operators[] = {
	{ "count", "a:l", lower_extractor, 0, EXTRACT_COUNT },
	{ "sum", "a:l", lower_extractor, 0, EXTRACT_SUM },
	{ "min", "a:l", lower_extractor, 0, EXTRACT_MIN },
	{ "max", "a:l", lower_extractor, 0, EXTRACT_MAX },
	{ "avg", "a:l", lower_extractor, 0, EXTRACT_AVG },
	{ "variance", "a|N:l", lower_extractor, 0, EXTRACT_VARIANCE },
	{ "percentile", "al:l", lower_percentile, 0, EXTRACT_PERCENTILE },
	{ "sum_lower", "a:l", lower_extractor, BUILTIN_TAPSET, EXTRACT_SUM_LOWER },
	{ "sum_upper", "a:l", lower_extractor, BUILTIN_TAPSET, EXTRACT_SUM_UPPER },
	{ "hist_log", "a:h", NULL, 0, HISTOGRAM_LOG },
	{ "hist_linear", "aNNN:h", NULL, 0, HISTOGRAM_LINEAR },
	{ "cast", "lT|T:p", lower_context, 0, 0 },
	{ "var", "T|T:p", lower_context, 0, 0 },
	{ "per_cpu", "ll:p", lower_context, 0, 0 },
	{ "per_cpu_ptr", "ll:p", lower_context, 0, 0 },
	{ "text", "l:o", lower_context, 0, 0 },
	{ "entry", "x:x", lower_entry, 0, 0 },
	{ "defined", "x:l", lower_defined, 0, 0 },
	{ "enum", "T|T:l", lower_type_constant, 0, 0 },
	{ "const", "T:l", lower_c_constant, 0, 0 },
	{ "refused", "T:l", lower_refusal, BUILTIN_EFFECT, 0 },
	{ "enumname", "l|TT:o", lower_context, 0, 0 },
	{ "sizeof", "T|T:l", lower_type_constant, 0, 0 },
	{ "probewrite", "x:l", lower_probe_write, 0, 0 },
	{ "kderef", "ll:l", lower_read, 0, SPACE_KERNEL },
	{ "uderef", "ll:l", lower_read, 0, SPACE_USER },
	{ "site", "T:?", lower_site_constant, BUILTIN_TAPSET, 0 },
	{ "decoder", "T:l", lower_decoder, BUILTIN_TAPSET, 0 },
	{ "session", "T|T:?", lower_session_fact, BUILTIN_TAPSET, 0 },
};

/* Only built-in tapsets can call these. The build checks that they use each one. */
static const struct builtin intrinsics[] = {
	{ "__length", "s:l", lower_length, 0, 0 },
	{ "__load", "l:l", lower_load, 0, 0 },
	{ "__store", "ll:", lower_store, BUILTIN_EFFECT, 0 },
	{ "__c_memory", ":l", lower_c_memory, 0, 0 },
	{ "__c_memory_size", ":l", lower_c_memory_size, 0, 0 },
	{ "__divide", "ll:l", lower_unsigned, 0, IR_DIVIDE },
	{ "__remainder", "ll:l", lower_unsigned, 0, IR_REMAINDER },
	{ "__below", "ll:l", lower_unsigned, 0, IR_BELOW },
	{ "__match_state", ":l", lower_match_state, 0, 0 },
	{ "__stand_in", ":l", lower_stand_in, 0, 0 },
	{ "__in_process", ":l", lower_in_process, 0, 0 },
	{ "__thread_fact", "N:l", lower_thread_fact, 0, 0 },
	{ "__goroutine_id", "l:l", lower_goroutine_id, 0, 0 },
	{ "__fault", "ll:", lower_fault, 0, 0 },
	{ "__kernel_stack", ":l", lower_kernel_stack, 0, 0 },
	{ "__user_stack", ":l", lower_user_stack, 0, 0 },
	{ "__user_stack_from", "lll:l", lower_user_stack, 0, 0 },
	{ "__stack_text", "lTT|l:o", lower_stack_text, 0, 0 },
	{ "__stack_reformat", "sTT:o", lower_stack_text, 0, 0 },
	{ "__error", "s:", lower_error, BUILTIN_EFFECT, 0 },
	{ "__abort", ":", lower_abort, BUILTIN_EFFECT, 0 },
	{ "__warn", "s:", lower_message, BUILTIN_EFFECT, CHANNEL_WARNING },
	{ "__system", "s:", lower_message, BUILTIN_EFFECT, CHANNEL_SYSTEM },
	{ "__path_save", "s:", lower_message, BUILTIN_EFFECT, CHANNEL_PATH },
	{ "__answer_anew", "s:", lower_message, BUILTIN_EFFECT, CHANNEL_REPLY_ANEW },
	{ "__answer", "s:", lower_message, BUILTIN_EFFECT, CHANNEL_REPLY },
	{ "__answer_json", "s:", lower_message, BUILTIN_EFFECT, CHANNEL_REPLY_JSON },
	{ "__label", "s:", lower_message, BUILTIN_EFFECT, CHANNEL_LABEL },
	{ "__quoted_label", "s:", lower_message, BUILTIN_EFFECT, CHANNEL_QUOTED_LABEL },
	{ "__switch_file", "s:", lower_message, BUILTIN_EFFECT, CHANNEL_SWITCH },
};

static const char *const print_names[] = { "print", "println", "printd", "printdln", "printf" };

/* A routine that changes a string changes only a local of its caller. */
static bool find_routine(const char *name, struct builtin *builtin)
{
	for (int id = 0; id < ROUTINE_COUNT; id++) {
		const struct routine *routine = &routines[id];

		if (streq(routine->name, name)) {
			bool pure =
				routine->flags & ROUTINE_PURE || strchr(routine->signature, 'S');

			*builtin = (struct builtin){ name, routine->signature, lower_routine,
						     pure ? 0 : BUILTIN_EFFECT, id };
			return true;
		}
	}
	return false;
}

bool find_builtin(const struct node *node, struct builtin *builtin)
{
	bool is_call = node->kind == NODE_CALL;
	const struct builtin *table = is_call ? intrinsics : operators;
	size_t count = is_call ? ARRAY_SIZE(intrinsics) : ARRAY_SIZE(operators);

	if (is_call ? !is_builtin(node) || !is_internal_name(node->text) : node->kind != NODE_AT)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (streq(table[i].name, node->text)) {
			*builtin = table[i];
			return is_builtin(node) || !(builtin->flags & BUILTIN_TAPSET);
		}
	}
	return is_call && find_routine(node->text + strlen(INTERNAL_PREFIX), builtin);
}

void offer_builtins(enum node_kind kind, struct near *near)
{
	for (size_t i = 0; kind == NODE_AT && i < ARRAY_SIZE(operators); i++)
		if (!(operators[i].flags & BUILTIN_TAPSET) && operators[i].lower != lower_refusal)
			near_offer(near, operators[i].name);
	for (size_t i = 0; kind == NODE_CALL && i < ARRAY_SIZE(print_names); i++) {
		AUTO_FREE char *to_string = xasprintf("s%s", print_names[i]);

		near_offer(near, print_names[i]);
		near_offer(near, to_string);
	}
}

bool is_operator_for(const struct node *node, char result)
{
	struct builtin builtin;

	return node->kind == NODE_AT && find_builtin(node, &builtin) &&
	       strchr(builtin.signature, ':')[1] == result;
}

bool find_print(const struct node *node, struct print_call *print)
{
	if (node->kind != NODE_CALL)
		return false;

	const char *name = node->text + (node->text[0] == 's');

	for (size_t i = 0; name[0] == 'p' && i < ARRAY_SIZE(print_names); i++) {
		if (streq(name, print_names[i])) {
			*print = (struct print_call){
				.to_string = name != node->text,
				.formatted = streq(name, "printf"),
				.delimited = starts_with(name, "printd"),
				.newline = ends_with(name, "ln"),
			};
			return true;
		}
	}
	return false;
}

struct callee *print_helper(struct compiler *compiler, const struct node *node)
{
	return node->count && is_operator_for(node->children[0], 'h') ?
		       find_tapset_function(compiler, FUNCTION_HISTOGRAM) :
		       NULL;
}

int builtin_detail(const struct node *node)
{
	struct builtin builtin = {};

	find_builtin(node, &builtin);
	return builtin.detail;
}
