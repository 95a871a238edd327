/* How a printf conversion is described to the routines that carry it out. */
#pragma once

#include "abi/types.h"

enum format_flag {
	FORMAT_LEFT = 1 << 8,	   /* - */
	FORMAT_ZERO = 1 << 9,	   /* 0 */
	FORMAT_PLUS = 1 << 10,	   /* + */
	FORMAT_SPACE = 1 << 11,	   /* a space */
	FORMAT_ALTERNATE = 1 << 12 /* # */
};

/* A "style" is a conversion letter together with its flags. */
#define FORMAT_CONVERSION(style) ((char)((style)&0xff))
