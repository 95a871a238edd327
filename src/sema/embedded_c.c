/* Where embedded C meets the compiler: the kernel's types, its memory, and what was refused. */
#include "embedded/embedded.h"
#include "provider/place/kernel_types.h"
#include "sema/lower.h"

/* Only a tag is sought in the modules too, since any name in the C is tried as a typedef. */
static const struct type *find_type(void *resolver, const char *name)
{
	struct btf_file *btf = kernel_btf(resolver, NULL, IGNORE_ERROR);
	const struct type *type;

	if (!btf || !strchr(name, ' '))
		return btf ? btf_typedef(btf, name) : NULL;
	if ((type = type_find_here(btf_types(btf), name)))
		return type;
	vec_for_each(module, kernel_btf_modules(resolver))
		if ((btf = kernel_btf(resolver, *module, IGNORE_ERROR)) &&
		    (type = type_find_here(btf_types(btf), name)))
			break;
	return type;
}

static bool find_enumerator(void *resolver, const char *name, s64 *value)
{
	struct btf_file *btf = kernel_btf(resolver, NULL, IGNORE_ERROR);

	return btf && btf_types(btf)->find_enumerator(btf_types(btf), name, value);
}

static struct embedded_host host_of(const struct compiler *compiler)
{
	const struct sema_options *options = compiler->options;

	return (struct embedded_host){ options->environment, options->limits.string_size, find_type,
				       find_enumerator, options->resolver };
}

void translate_embedded(struct compiler *compiler, const struct script *script)
{
	struct embedded_host host = host_of(compiler);
	u32 size = embedded_translate(&host, (struct script *)script);

	compiler->c_memory_size = MAX(compiler->c_memory_size, size);
}

struct value lower_c_constant(struct lowering *lowering, const struct node *node)
{
	struct embedded_host host = host_of(lowering->compiler);
	const char *text = node->children[0]->text;
	struct error error;
	s64 value = 0;

	if (!embedded_constant(&host, text, &value, &error) &&
	    !place_enumerator(&lowering->access, text, "kernel", &value))
		lowering_error(lowering, node, "@const(\"%s\") has no value: %s", text, error.text);
	return number_value(ir_constant(value));
}

struct value lower_refusal(struct lowering *lowering, const struct node *node)
{
	if (is_reachable(lowering))
		lowering_error(lowering, node, "%s", node->children[0]->text);
	return no_value();
}

struct value lower_c_memory(struct lowering *lowering, const struct node *node UNUSED)
{
	return number_value((struct operand){ IR_FRAME, lowering->compiler->c_memory_offset });
}

struct value lower_c_memory_size(struct lowering *lowering, const struct node *node UNUSED)
{
	return number_value(ir_constant(lowering->compiler->c_memory_size));
}

struct value lower_store(struct lowering *lowering, const struct node *node)
{
	struct value *arguments = lower_arguments(lowering, node);

	ir_store(&lowering->builder, arguments[0].operand, 0, arguments[1].operand);
	return no_value();
}
