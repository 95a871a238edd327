/* Floating-point numbers as text, with integer arithmetic alone. */
#include "abi/format.h"
#include "provider/place/private.h"

enum {
	MANTISSA_BITS = 52,
	BIAS = 1023,
	FRACTION_BITS = 44, /* leaves room to multiply by a million */
	DECIMALS = 6,
	MILLION = 1000000,
};

struct float_writer {
	struct ir_builder *builder;
	struct operand string, mantissa, exponent;
};

static struct operand with(const struct float_writer *writer, enum ir_opcode opcode,
			   struct operand a, s64 b)
{
	return ir_binary(writer->builder, opcode, a, ir_constant(b));
}

static void put(const struct float_writer *writer, const char *text)
{
	ir_append(writer->builder, writer->string, ir_literal(writer->builder, text));
}

static void put_digits(const struct float_writer *writer, struct operand value, u32 style,
		       struct operand digits)
{
	ir_routine(writer->builder, RT_append_number, writer->string, value, ir_constant(style),
		   with(writer, IR_SHIFT_LEFT, digits, 32));
}

/* Adds a point and @count digits, less the zeros at their end. */
static void put_fraction(const struct float_writer *writer, struct operand value, s64 base,
			 s64 count)
{
	struct ir_builder *builder = writer->builder;
	struct ir_block *done = ir_block(builder);
	struct operand digits = ir_constant(count);

	ir_jump_if(builder, IR_EQUAL, value, ir_constant(0), done);
	for (s64 zeros = base == 16 ? 8 : 4; zeros; zeros /= 2) {
		s64 weight = 1;

		for (s64 i = 0; i < zeros; i++)
			weight *= base;

		struct operand drops =
			with(writer, IR_EQUAL, with(writer, IR_REMAINDER, value, weight), 0);

		value = ir_binary(
			builder, IR_DIVIDE, value,
			with(writer, IR_ADD, with(writer, IR_MULTIPLY, drops, weight - 1), 1));
		digits = ir_binary(builder, IR_SUBTRACT, digits,
				   with(writer, IR_MULTIPLY, drops, zeros));
	}
	put(writer, ".");
	put_digits(writer, value, base == 16 ? 'x' : 'u', digits);
	ir_place(builder, done);
}

/* For an exponent from -11 to 62. */
static void put_decimal(const struct float_writer *writer)
{
	struct ir_builder *builder = writer->builder;
	struct operand bits =
		with(writer, IR_OR, with(writer, IR_SHIFT_LEFT, writer->mantissa, 11), INT64_MIN);
	struct operand whole = ir_register(builder), fraction = ir_register(builder);
	struct operand shift = ir_binary(builder, IR_SUBTRACT, ir_constant(63), writer->exponent);
	struct ir_block *split = ir_block(builder);

	/* Shifts are modulo 64, so below 1 this moves the bits right by -1 - exponent. */
	ir_move(builder, whole, ir_constant(0));
	ir_move(builder, fraction, ir_binary(builder, IR_SHIFT_RIGHT, bits, shift));
	ir_jump_if(builder, IR_LESS, writer->exponent, ir_constant(0), split);
	ir_move(builder, whole, fraction);
	ir_move(builder, fraction,
		ir_binary(builder, IR_SHIFT_LEFT, bits, with(writer, IR_ADD, writer->exponent, 1)));
	ir_place(builder, split);

	struct operand millionths = with(writer, IR_SHIFT_RIGHT, fraction, 64 - FRACTION_BITS);

	millionths = with(writer, IR_ADD, with(writer, IR_MULTIPLY, millionths, MILLION),
			  1LL << (FRACTION_BITS - 1));
	millionths = with(writer, IR_SHIFT_RIGHT, millionths, FRACTION_BITS);
	put_digits(writer,
		   ir_binary(builder, IR_ADD, whole, with(writer, IR_DIVIDE, millionths, MILLION)),
		   'u', ir_constant(1));
	put_fraction(writer, with(writer, IR_REMAINDER, millionths, MILLION), 10, DECIMALS);
}

/* As C's %a, which is exact at any size. */
static void put_hexadecimal(const struct float_writer *writer)
{
	struct ir_builder *builder = writer->builder;
	struct operand is_normal = with(writer, IR_NOT_EQUAL, writer->exponent, -BIAS);

	put(writer, "0x");
	put_digits(writer, is_normal, 'u', ir_constant(1));
	put_fraction(writer, writer->mantissa, 16, MANTISSA_BITS / 4);
	put(writer, "p");
	put_digits(writer,
		   ir_binary(builder, IR_SUBTRACT, with(writer, IR_ADD, writer->exponent, 1),
			     is_normal),
		   'd' | FORMAT_PLUS, ir_constant(1));
}

void append_double(struct ir_builder *builder, struct operand string, struct operand bits)
{
	struct float_writer writer = {
		builder, string, ir_extract(builder, bits, 0, MANTISSA_BITS, false),
		ir_offset(builder, ir_extract(builder, bits, MANTISSA_BITS, 11, false), -BIAS)
	};
	const s64 infinity = 0x7ffLL << MANTISSA_BITS;
	struct operand magnitude = with(&writer, IR_AND, bits, INT64_MAX);
	struct operand word = ir_register(builder);
	struct ir_block *is_word = ir_block(builder), *is_extreme = ir_block(builder),
			*done = ir_block(builder);

	ir_move(builder, word, ir_literal(builder, "nan"));
	ir_jump_if(builder, IR_BELOW, ir_constant(infinity), magnitude, is_word);
	ir_routine(builder, RT_string_append_byte, string,
		   with(&writer, IR_MULTIPLY, with(&writer, IR_SHIFT_RIGHT, bits, 63), '-'));
	ir_move(builder, word, ir_literal(builder, "inf"));
	ir_jump_if(builder, IR_EQUAL, magnitude, ir_constant(infinity), is_word);
	ir_move(builder, word, ir_literal(builder, "0"));
	ir_jump_if(builder, IR_EQUAL, magnitude, ir_constant(0), is_word);
	ir_jump_if(builder, IR_BELOW, ir_constant(11 + 62),
		   with(&writer, IR_ADD, writer.exponent, 11), is_extreme);
	put_decimal(&writer);
	ir_jump(builder, done);

	ir_place(builder, is_extreme);
	put_hexadecimal(&writer);
	ir_jump(builder, done);

	ir_place(builder, is_word);
	ir_append(builder, string, word);
	ir_place(builder, done);
}
