#pragma once

#include <stdint.h>

extern volatile int32_t lines_sink;

static inline __attribute__((always_inline)) int32_t innermost(int32_t value)
{
	return value ^ lines_sink;  // mark: innermost
}
