/* The scripts under examples/, which are built into spile. */
#pragma once

#include "base/text.h"

/* The text of the one called @name, with or without ".stp"; or NULL, having said so. */
const char *example_find(const char *name);

/* Adds a line for each: its name, and what it shows. */
void example_list(struct text *text);
