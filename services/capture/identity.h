/* Tells one recording from another, whatever its file is called, and however that was compressed or
 * symbolized. */
#pragma once

#include "capture/capture.h"
#include "capture/filter.h"

/**
 * A hash that stands for the part of a file's recording that @filter shows. A capture that was copied before
 * its end has that of the whole one; each file of a rotation has its own.
 */
int kes_capture_identity(const struct kes_capture *capture, const struct kes_filter *filter, uint64_t *out,
			 struct kes_error *err);
