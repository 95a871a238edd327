#include "arch/decode.h"

#include <stdio.h>

#include "arch/decode_machines.h"

static const struct decoder {
	int machine;
	bool (*decode)(const u8 *code, size_t size, struct instruction *instruction);
	bool (*text)(const u8 *code, size_t size, u64 address, char *text);
	unsigned (*register_use)(const u8 *code, size_t size, unsigned number);
	bool (*writes_memory)(const u8 *code, size_t size);
	bool (*is_harmless)(const u8 *code, size_t size, bool has_frame_pointer);
} decoders[] = {
#ifdef HAVE_ZYDIS
	{ EM_X86_64, decode_x86, decode_x86_text, decode_x86_register_use, decode_x86_writes_memory,
	  decode_x86_is_harmless },
#endif
	{ EM_AARCH64, decode_aarch64, decode_aarch64_text, decode_aarch64_register_use,
	  decode_aarch64_writes_memory, decode_aarch64_is_harmless },
};

static const struct decoder *find_decoder(int machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(decoders); i++)
		if (decoders[i].machine == machine)
			return &decoders[i];
	return NULL;
}

bool decode_supported(int machine)
{
	return find_decoder(machine) != NULL;
}

bool decode_instruction(int machine, const void *code, size_t size, u64 address,
			struct instruction *instruction)
{
	const struct decoder *decoder = find_decoder(machine);

	*instruction = (struct instruction){ .address = address };
	return decoder && decoder->decode(code, size, instruction);
}

void decode_text(int machine, const void *code, size_t size, u64 address,
		 char text[INSTRUCTION_TEXT_SIZE])
{
	const struct decoder *decoder = find_decoder(machine);

	if (!decoder || !decoder->text(code, size, address, text))
		snprintf(text, INSTRUCTION_TEXT_SIZE, "(bad)");
}

unsigned decode_register_use(int machine, const void *code, size_t size, unsigned number)
{
	const struct decoder *decoder = find_decoder(machine);

	return decoder ? decoder->register_use(code, size, number) : 0;
}

bool decode_writes_memory(int machine, const void *code, size_t size)
{
	const struct decoder *decoder = find_decoder(machine);

	return !decoder || decoder->writes_memory(code, size);
}

bool decode_is_harmless(int machine, const void *code, size_t size, bool has_frame_pointer)
{
	const struct decoder *decoder = find_decoder(machine);

	return decoder && decoder->is_harmless(code, size, has_frame_pointer);
}
