/*
 * A compiler may clone a function without its result, if no caller wants that. The DWARF still
 * gives the clone a return type, and the register then holds whatever it last did.
 */
#pragma once

#include "debuginfo/body.h"

/* Whether @body surely makes its result: it is no clone, or some caller's code reads the result. */
bool clone_keeps_result(struct body *body);
