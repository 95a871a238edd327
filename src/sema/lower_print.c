/*
 * The print family. Each call comes down to a format and its values. For output they become a
 * record, which user space formats; for a string they are formatted on the spot.
 */
#include "sema/lower.h"

static void add_escaped(struct text *format, const char *literal)
{
	for (; *literal; literal++)
		text_add_repeated(format, *literal, *literal == '%' ? 2 : 1);
}

/* The format by which a print other than printf shows @values. */
static void write_format(const struct node *node, const struct print_call *print,
			 const struct value *values, u32 count, struct text *format)
{
	for (u32 i = 0; i < count; i++) {
		if (i && print->delimited)
			add_escaped(format, node->children[0]->text);
		text_add_string(format, values[i].type == TYPE_STRING ? "%s" : "%d");
	}
	if (print->newline)
		text_add_char(format, '\n');
}

/* Equal formats share an index, or no two sites could share a handler that prints. */
static u32 format_index(struct compiler *compiler, enum channel channel, const char *text)
{
	struct program *program = compiler->program;
	AUTO_FREE char *key = xasprintf("%d:%s", channel, text);
	struct record_format record = { .channel = channel };
	uintptr_t index = (uintptr_t)map_get(&compiler->formats, key);
	struct error error;

	if (index)
		return index;
	if (!program->formats.count)
		vec_push_in(compiler->arena, &program->formats, record); /* FORMAT_OF_ERRORS */
	if (!format_parse(compiler->arena, text, &record.format, &error))
		BUG("%s", error.text);
	vec_for_each(piece, &record.format.pieces)
		record.number_count += format_value_count(piece) - format_takes_bytes(piece);
	index = program->formats.count;
	vec_push_in(compiler->arena, &program->formats, record);
	*map_put(&compiler->formats, arena_strdup(compiler->arena, key)) = (void *)index;
	return index;
}

/* A conversion's width and precision, which may be among its values. */
struct field {
	struct operand width, precision, value;
};

static struct field field_of(const struct format_piece *piece, const struct value *values)
{
	struct field field = { ir_constant(MAX(piece->width, 0)),
			       ir_constant(piece->precision),
			       {} };

	if (piece->width == FORMAT_FROM_ARGUMENT)
		field.width = values++->operand;
	if (piece->precision == FORMAT_FROM_ARGUMENT)
		field.precision = values++->operand;
	field.value = values->operand;
	return field;
}

/* The bytes that %m or %M shows, as a struct string. */
static struct operand read_memory(struct ir_builder *builder, const struct format_piece *piece,
				  struct field field)
{
	enum address_space space = piece->flags & FORMAT_ALTERNATE ? SPACE_USER : SPACE_KERNEL;
	struct operand bytes = ir_slot(builder, STRING_PLACE(FORMAT_MEMORY_LIMIT + 1));
	struct ir_block *good = ir_block(builder);

	/* A negative precision counts as none, which means one byte. */
	struct operand is_given =
		ir_binary(builder, IR_LESS_EQUAL, ir_constant(0), field.precision);
	struct operand size = ir_offset(
		builder,
		ir_binary(builder, IR_MULTIPLY, ir_offset(builder, field.precision, -1), is_given),
		1);

	ir_raise_if(builder, IR_BELOW, ir_constant(FORMAT_MEMORY_LIMIT), size,
		    "%m and %M show at most 1024 bytes");
	ir_jump_if(builder, IR_EQUAL,
		   ir_routine(builder, RT_read_bytes, bytes, ir_constant(space), field.value, size),
		   ir_constant(0), good);
	ir_raise_fault(builder, space, field.value);
	ir_place(builder, good);
	return bytes;
}

/* The last of @node's children are the expressions that gave @values. */
static void write_record(struct lowering *lowering, const struct node *node, u32 index,
			 const struct value *values, u32 count)
{
	struct ir_builder *builder = &lowering->builder;
	struct program *program = lowering->compiler->program;
	const struct record_format *record = &program->formats.items[index];
	VEC(struct operand) numbers = {}, strings = {};
	const struct value *end = values + count;
	u64 room = 0;

	vec_for_each(piece, &record->format.pieces) {
		if (!piece->conversion)
			continue;

		struct field field = field_of(piece, values);

		for (u32 i = 1; i < format_value_count(piece); i++)
			vec_push_in(builder->arena, &numbers, values++->operand);
		values++;
		if (format_reads_memory(piece)) {
			vec_push_in(builder->arena, &strings, read_memory(builder, piece, field));
			room += RECORD_STRING_SIZE(FORMAT_MEMORY_LIMIT);
		} else if (piece->conversion != 's') {
			vec_push_in(builder->arena, &numbers, field.value);
		} else {
			const struct node *argument =
				node->children[node->count - 1 - (end - values)];

			vec_push_in(builder->arena, &strings, field.value);
			room += RECORD_STRING_SIZE(
				field.value.kind == IR_LITERAL ?
					strlen(image_literal_text(builder->image,
								  field.value.value)) :
					string_size_of(lowering, argument) - 1);
		}
	}

	u64 size = (1 + numbers.count) * sizeof(u64) + room;

	if (size > OUTPUT_SIZE_LIMIT)
		lowering_error(lowering, node,
			       "one statement prints at most %d bytes of values; split it",
			       OUTPUT_SIZE_LIMIT);
	program->largest_record = MAX(program->largest_record, size);

	if (lowering_traits(lowering).can_spill) {
		ir_store(builder, IR_FRAME_FIELD(may_spill), 0,
			 ir_load(builder, IR_FRAME_FIELD(sequence), 0));
		program->spills = true;
	}

	struct operand place = ir_routine(builder, RT_output_begin, ir_constant(index),
					  ir_constant((s64)numbers.count), ir_constant((s64)room));

	for (size_t i = 0; i < numbers.count; i++)
		ir_store(builder, place, (s64)(i * sizeof(u64)), numbers.items[i]);
	vec_for_each(string, &strings)
		ir_routine(builder, RT_output_string, *string);
}

static struct operand layout_of(struct ir_builder *builder, struct field field)
{
	return ir_binary(builder, IR_OR,
			 ir_binary(builder, IR_SHIFT_LEFT, field.precision, ir_constant(32)),
			 ir_extract(builder, field.width, 0, 32, false));
}

static void append_piece(struct lowering *lowering, struct operand string,
			 const struct format_piece *piece, struct field field)
{
	struct ir_builder *builder = &lowering->builder;
	struct operand style = ir_constant(piece->conversion | piece->flags);
	struct operand layout = layout_of(builder, field);

	if (style.value == 's' && ir_is_constant(layout) &&
	    (u64)layout.value == FORMAT_LAYOUT(0, FORMAT_UNSET))
		ir_append(builder, string, field.value);
	else
		ir_routine(builder, format_takes_bytes(piece) ? RT_append_bytes : RT_append_number,
			   string,
			   format_reads_memory(piece) ? read_memory(builder, piece, field) :
							field.value,
			   style, layout);
}

static void append_all(struct lowering *lowering, struct operand string, const char *text,
		       const struct value *values)
{
	struct ir_builder *builder = &lowering->builder;
	struct format format = {};

	if (!format_parse(builder->arena, text, &format, &lowering->error))
		BUG("%s", lowering->error.text);
	ir_clear_string(builder, string);
	vec_for_each(piece, &format.pieces) {
		u32 slot_top = builder->slot_top;

		if (piece->conversion)
			append_piece(lowering, string, piece, field_of(piece, values));
		else
			ir_append(builder, string, ir_literal(builder, piece->text));
		values += format_value_count(piece);
		builder->slot_top = slot_top;
	}
}

static struct value print_histogram(struct lowering *lowering, const struct node *node,
				    const struct print_call *print)
{
	struct ir_builder *builder = &lowering->builder;
	const struct variable *global = variable_of(lowering, node->children[0]->children[0]);
	struct operand stats = lower_histogram(lowering, node->children[0]);
	struct value arguments[] = { number_value(stats),
				     number_value(ir_constant((s64)global->storage.shape_place)),
				     number_value(ir_constant(print->to_string)) };
	struct value text =
		call_function(lowering, print_helper(lowering->compiler, node), arguments);

	if (print->newline && print->to_string)
		ir_append(builder, text.operand, ir_literal(builder, "\n"));
	else if (print->newline)
		write_record(lowering, node, format_index(lowering->compiler, CHANNEL_OUTPUT, "\n"),
			     &text, 0);
	return print->to_string ? text : no_value();
}

static enum channel channel_of(const struct compiler *compiler, const struct node *print)
{
	return compiler->options->json && print->span.source == compiler->report_source ?
		       CHANNEL_JSON :
		       CHANNEL_OUTPUT;
}

struct value lower_print(struct lowering *lowering, const struct node *node,
			 const struct print_call *print)
{
	struct ir_builder *builder = &lowering->builder;
	u32 first = print->formatted || print->delimited, count = node->count - first;
	AUTO_TEXT struct text format = {};

	if (count == 1 && !first && is_operator_for(node->children[0], 'h'))
		return print_histogram(lowering, node, print);

	/* The result lies below the arguments, so that theirs can be released. */
	struct operand string =
		ir_slot(builder, print->to_string ? STRING_PLACE(builder->image->string_size) : 0);
	u32 slot_top = builder->slot_top;
	struct value *values = lower_in_order(lowering, node->children + first, count);

	if (print->formatted)
		text_add_string(&format, node->children[0]->text);
	else
		write_format(node, print, values, count, &format);
	lowering_at(lowering, node);
	if (print->to_string)
		append_all(lowering, string, text_string(&format), values);
	else
		write_record(lowering, node,
			     format_index(lowering->compiler, channel_of(lowering->compiler, node),
					  text_string(&format)),
			     values, count);
	builder->slot_top = slot_top;
	return print->to_string ? string_value(string, VALUE_OWNED) : no_value();
}

struct value lower_message(struct lowering *lowering, const struct node *node)
{
	struct value message = lower_expression(lowering, node->children[0]);

	write_record(lowering, node, format_index(lowering->compiler, builtin_detail(node), "%s"),
		     &message, 1);
	return no_value();
}
