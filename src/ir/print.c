/* The IR as text, for -p3. */
#include "ir/image.h"
#include "ir/ir.h"

static const char *const opcode_names[] = {
#define X(opcode, name) [opcode] = (name),
	IR_OPCODES(X)
#undef X
};

static void print_operand(struct operand operand, const struct image *image, struct text *text)
{
	static const char *const prefixes[] = {
		[IR_NOTHING] = "?",  [IR_REGISTER] = "%",   [IR_CONSTANT] = "",
		[IR_SLOT] = "slot+", [IR_FRAME] = "frame+", [IR_CONTEXT_POINTER] = "context+",
	};

	if (operand.kind == IR_LITERAL)
		text_add_quoted(text, image_literal_text(image, operand.value));
	else
		text_printf(text, "%s%" PRId64, prefixes[operand.kind], operand.value);
}

static void print_instruction(const struct ir_instruction *instruction, const struct image *image,
			      struct text *text)
{
	text_add_char(text, '\t');
	if (instruction->result.kind)
		text_printf(text, "%%%" PRId64 " ", instruction->result.value);
	if (instruction->failed.kind)
		text_printf(text, "%%%" PRId64 " ", instruction->failed.value);
	text_printf(text, "%s%s", instruction->result.kind ? "= " : "",
		    opcode_names[instruction->opcode]);
	if (instruction->opcode == IR_BRANCH)
		text_printf(text, " %s", opcode_names[instruction->comparison]);
	else if (instruction->opcode == IR_ROUTINE)
		text_printf(text, " %s", routines[instruction->number].name);
	else if (instruction->number)
		text_printf(text, ".%" PRId64, instruction->number);
	for (u32 i = 0; i < instruction->count; i++) {
		text_add_string(text, i ? ", " : " ");
		print_operand(instruction->operands[i], image, text);
	}
	for (int i = 0; i < 2 && instruction->targets[i]; i++)
		text_printf(text, " %s L%u", i ? "else" : "to", instruction->targets[i]->index);
	text_add_char(text, '\n');
}

void ir_print(const struct ir_handler *handler, const struct image *image, struct text *text)
{
	for (size_t i = 0; i < handler->functions.count; i++) {
		const struct ir_function *function = handler->functions.items[i];

		text_printf(text, "function %zu: %s\n", i, function->name);
		vec_for_each(block, &function->blocks) {
			text_printf(text, "L%u:", (*block)->index);
			vec_for_each(instruction, &(*block)->instructions)
				print_instruction(instruction, image, text);
		}
	}
}
