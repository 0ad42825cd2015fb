/* How long did each interrupt and softirq take? */
#include <stdio.h>

#include "analysis/tally.h"

static const char *entry_event_of(const struct kes_interrupt *interrupt)
{
	return interrupt->kind == KES_IRQ       ? "irq_handler_entry"
	       : interrupt->kind == KES_SOFTIRQ ? "softirq_entry"
	       : interrupt->kind == KES_IPI     ? "ipi_entry"
						: "local_timer_entry";
}

static void on_interrupt(void *state, const struct kes_interrupt *interrupt)
{
	struct kes_tallies *tallies = state;
	if (!interrupt->is_whole ||
	    !kes_timeline_wants(tallies->analysis.timeline, interrupt->cpu, interrupt->pid, interrupt->to))
		return;
	char kind[24] = "softirq";
	if (interrupt->kind == KES_IPI)
		strcpy(kind, "ipi");
	else if (interrupt->kind != KES_SOFTIRQ)
		snprintf(kind, sizeof(kind), "%s %u", interrupt->kind == KES_IRQ ? "irq" : "vector",
			 interrupt->number);
	kes_tallies_time(tallies, entry_event_of(interrupt), kes_str_of(interrupt->name), kes_str_of(kind),
			 kes_moment_of_cpu(interrupt->cpu, interrupt->from, interrupt->to - interrupt->from),
			 interrupt->to - interrupt->from - interrupt->nested_ns);
}

static const struct kes_column columns[] = KES_TALLY_COLUMNS("handler", "kind");

const struct kes_analysis_type kes_analysis_interrupts = {
	.layouts = { { "interrupts", "Interrupts", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct kes_tallies),
	.observer = { .on_interrupt = on_interrupt },
	.finish = kes_tallies_add_rows,
	.free = kes_tallies_free,
};
