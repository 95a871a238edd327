/* What the provider of process.mark() tells the code that finds a program's variables. */
#pragma once

#include "debuginfo/elf/object.h"
#include "provider/place/place.h"

/* How far @object is from where it was linked to be. False unless the site is a mark in it. */
bool mark_bias(struct access *access, struct object *object, struct operand *bias);
