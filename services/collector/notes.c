#include "collector/notes.h"

#include <inttypes.h>

#include "collector/command.h"

void kes_tell_notes(const char *label, const struct kes_notes *notes, size_t *shown)
{
	for (; *shown < notes->texts.count; (*shown)++)
		kes_tell("%s: %s", label, notes->texts.at[*shown]);
	if (*shown == notes->texts.count && notes->count > *shown) {
		kes_tell("%s: there is more of this than is shown", label);
		(*shown)++;
	}
}

void kes_tell_losses(const struct kes_trace *trace)
{
	bool exact;
	const uint64_t lost = kes_trace_lost(trace, &exact);
	if (lost || !exact)
		kes_tell("warning: the kernel's buffer overflowed, and %s%" PRIu64
			 " events were lost; record fewer, or with a larger --buffer-size",
			 exact ? "" : "at least ", lost);
}
