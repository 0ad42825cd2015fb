/*
 * Runs a function on a copy of this process, and gives what it wrote. Finishing a timeline and its analyses
 * uses them up. A copy can be finished while the original goes on, and no analysis has to say how it is
 * copied.
 */
#pragma once

#include "base/buf.h"

/**
 * Calls @write in a child, which has only the calling thread, and waits for it. @out is replaced with what it
 * wrote to @fd. Its failure is this function's.
 */
int kes_snapshot(int (*write)(void *context, int fd, struct kes_error *err), void *context,
		 struct kes_buf *out, struct kes_error *err);
