#include "cli/notes.h"

#include <inttypes.h>

#include "cli/command.h"

void kes_tell_notes(const char *label, const struct kes_notes *notes, size_t *shown)
{
	for (; *shown < notes->texts.count; (*shown)++)
		kes_tell("%s: %s", label, notes->texts.at[*shown]);
	if (*shown == notes->texts.count && notes->count > *shown) {
		kes_tell("%s: there is more of this than is shown", label);
		(*shown)++;
	}
}

void kes_tell_command(const char *before, const char *path, const char *after)
{
	KES_AUTO(buf) struct kes_buf word = { 0 };
	kes_escape_shell(&word, path);
	kes_tell("%s%s%s", before, kes_buf_text(&word), after);
}

void kes_tell_calls(const struct kes_reader *reader)
{
	const struct kes_totals totals = kes_reader_totals(reader);
	if (totals.slow_calls < totals.calls)
		kes_tell("%" PRIu64 " of %" PRIu64
			 " calls were slow; the slowest took %.3f ms. `report --slower-than 0` shows all",
			 totals.slow_calls, totals.calls, (double)totals.slowest_call_ns / 1e6);
}

void kes_tell_losses(const struct kes_reader *reader)
{
	const struct kes_totals totals = kes_reader_totals(reader);
	const struct kes_facts *facts = kes_capture_facts(kes_reader_capture(reader));
	const Kestrace__FtraceConfig *config = kes_facts_ftrace_config(facts);
	const bool is_ring = facts->last_boot.is_recovered || (config && config->persist);
	if (is_ring && (totals.lost || !totals.lost_is_exact))
		kes_tell("the ring has overwritten its older events, which count as lost");
	else if (!totals.lost && !totals.lost_is_exact)
		kes_tell("warning: events were lost that the kernel did not count: its buffer overflowed, or "
			 "was "
			 "cleared or read by something else");
	else if (totals.lost)
		kes_tell("warning: the kernel's buffer overflowed, and %s%" PRIu64
			 " events were lost; record fewer, or with a larger "
			 "--buffer-size. " KES_STARVED_ADVICE,
			 totals.lost_is_exact ? "" : "at least ", totals.lost);
}

void kes_remember_notes(const struct kes_problems *problems, struct kes_strings *told)
{
	const struct kes_strings *lists[] = { &problems->warnings.texts, &problems->damage.texts };
	for (size_t i = 0; i < KES_COUNT(lists); i++)
		for (size_t j = 0; j < lists[i]->count; j++)
			kes_strings_add(told, lists[i]->at[j]);
}

static void tell_new_notes(const char *label, const struct kes_notes *notes, const struct kes_strings *told)
{
	size_t shown = 0;
	for (; told && shown < notes->texts.count; shown++)
		if (!kes_strings_has(told, notes->texts.at[shown]))
			kes_tell("%s: %s", label, notes->texts.at[shown]);
	kes_tell_notes(label, notes, &shown);
}

int kes_tell_outcome(const struct kes_problems *problems, int result)
{
	return kes_tell_new_outcome(problems, NULL, result);
}

int kes_tell_new_outcome(const struct kes_problems *problems, const struct kes_strings *told, int result)
{
	tell_new_notes("warning", &problems->warnings, told);
	tell_new_notes("incomplete", &problems->damage, told);
	return result < 0 ? result : problems->damage.count ? KES_EXIT_PARTIAL : KES_EXIT_DONE;
}
