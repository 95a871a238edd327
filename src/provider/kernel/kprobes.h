/* Arms the sites of kernel_function.c: by kprobes, or by hardware breakpoints where those fail. */
#pragma once

#include "provider/provider.h"

/* A provider's .attach, where the data of each site is a struct code_probe. */
bool kprobes_attach(struct attachment *attachment, struct error *error);

/* The .count_missed of the same. */
u64 kprobes_count_missed(struct resolver *resolver);
