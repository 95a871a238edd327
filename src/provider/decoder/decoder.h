/*
 * Compiles decoders (abi/decoder.h) into the heap, each once and only if a script uses it. The
 * named ones are in decoders.def, which also describes templates. A tapset says
 * `__decode(@decoder("errno"), number)`.
 */
#pragma once

#include "provider/decoder/syscall_abi.h"
#include "provider/provider.h"

/* The decoder called @name, for 64-bit data; or 0 if there is none. */
ref decoder_find(struct resolver *resolver, struct image *image, const char *name);

/* A new decoder from a template, for the data of a program that uses @abi. */
ref decoder_compile(struct resolver *resolver, struct image *image, const char *template,
		    enum syscall_abi abi);

/* Adds the name of every decoder. @names grows on the C heap. */
void decoder_list(struct names *names);
