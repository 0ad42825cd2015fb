/* Finishes a user stack that the device's tables could not, from .debug_frame or .eh_frame. */
#pragma once

#include "cpu.pb-c.h"
#include "symbols/binary.h"
#include "unwind/stack.h"

struct kes_unwind_job {
	const Kestrace__StackRest *rest;
	uint64_t address;  // of the last frame that is known
	/** False if no code is mapped at @address. *@binary is null if its file is not at hand. */
	bool (*locate)(void *context, uint64_t address, struct kes_binary **binary, uint64_t *linked);
	void *context;
	uint64_t callee;  // the frame before that last one; or 0
};

/** The callers of the job's frame, the innermost first. Each address is the last byte of a call. */
struct kes_unwound {
	uint64_t addresses[KES_USER_FRAMES_MAX];
	size_t count;
	Kestrace__StackEnd end;
	Kestrace__StackMethod method;
};

void kes_unwind_rest(const struct kes_unwind_job *job, struct kes_unwound *out);
