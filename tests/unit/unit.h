/* cmocka, after the headers that it expects. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The name belongs to base/error.h. Tests use fail_msg(). */
#undef fail
#undef fail_msg
#define fail_msg(...)                                                                              \
	(print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())
