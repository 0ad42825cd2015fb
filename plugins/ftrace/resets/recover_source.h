/* The source `recover`: it gives the end of the last boot, and then ends its session. */
#pragma once

#include "base/error.h"

extern const struct kes_source kes_recover_source;
