/* What the conversion of times assumes, and how it says that it cannot vouch for one. */
#pragma once

#include <stdint.h>

/** The most by which two clocks' rates are taken to differ. NTP may change each of them by 500 ppm. */
#define KES_RATE_LIMIT_PPM 1000

/** In place of an error's bound. */
#define KES_UNBOUNDED UINT64_MAX
