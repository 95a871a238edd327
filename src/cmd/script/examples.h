/* The scripts under examples/, which are built into spile. */
#pragma once

#include "base/text.h"

/* The text of the one called @name, with or without ".stp"; or NULL, after an error. */
const char *example_find(const char *name);

/* Adds a line for each: its name, and what it shows. */
void example_list(struct text *text);
