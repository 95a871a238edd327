/* What every libFuzzer target defines. A fault is a crash, a sanitizer's report or a BUG(). */
#pragma once

#include "base/base.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
