/* Attaches the sites of function.c by kprobes, or where those fail by hardware breakpoints. */
#pragma once

#include "provider/provider.h"

/* A provider's .attach, where the data of each site is a struct code_probe. */
bool kprobes_attach(struct attachment *attachment, struct error *error);

/* The .count_missed of the same. */
u64 kprobes_count_missed(struct resolver *resolver);
