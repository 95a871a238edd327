#include "abi/routines.h"

const struct routine routines[ROUTINE_COUNT] = {
#define ROUTINE_ROW(name, signature, count, flags) { #name, signature, flags },
#include "abi/routines.def"
#undef ROUTINE_ROW
};
