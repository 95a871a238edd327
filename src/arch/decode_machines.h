/* The decoder of each machine, behind arch/decode.h. */
#pragma once

#include "arch/decode.h"

bool decode_aarch64(const u8 *code, size_t size, struct instruction *instruction);
bool decode_aarch64_text(const u8 *code, size_t size, u64 address, char *text);
unsigned decode_aarch64_register_use(const u8 *code, size_t size, unsigned number);
bool decode_aarch64_writes_memory(const u8 *code, size_t size);
bool decode_aarch64_is_harmless(const u8 *code, size_t size, bool has_frame_pointer);

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>

bool decode_x86(const u8 *code, size_t size, struct instruction *instruction);
bool decode_x86_text(const u8 *code, size_t size, u64 address, char *text);
unsigned decode_x86_register_use(const u8 *code, size_t size, unsigned number);
bool decode_x86_writes_memory(const u8 *code, size_t size);
bool decode_x86_is_harmless(const u8 *code, size_t size, bool has_frame_pointer);

/* For relocation: all that Zydis decodes. @operands may be NULL. */
bool decode_x86_fully(const u8 *code, size_t size, ZydisDecodedInstruction *decoded,
		      ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]);

/* Whether it may do any of Zydis's @actions to memory. This decodes the operands, which is slow. */
bool decode_x86_uses_memory(const u8 *code, size_t size, unsigned actions, bool counts_stack);

/* Fills in @instruction, whose address is already set. */
void decode_x86_classify(const ZydisDecodedInstruction *decoded, struct instruction *instruction);
#endif
