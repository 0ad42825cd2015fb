/* Reads systemd's journal through a journalctl of our own, so that nothing of systemd is linked. */
#pragma once

#include <kestrace/plugin.h>

#include "logs/line.h"

/** journald tells its readers of new entries only every 250 ms. */
#define KES_JOURNAL_DELAY_MS 500

struct kes_journal_reader;

bool kes_journald_runs(void);

/** Starts journalctl, and waits until that has found the journal's end. It dies with the calling process. */
int kes_journal_reader_open(const struct kes_host *host, bool skips_kernel, struct kes_journal_reader **out,
			    struct kes_error *err);
void kes_journal_reader_free(struct kes_journal_reader *journal);

int kes_journal_reader_fd(const struct kes_journal_reader *journal);

/** Gives some of the new lines, of those from @from_ns to @to_ns. Returns false once journalctl has ended. */
bool kes_journal_reader_read(struct kes_journal_reader *journal, uint64_t from_ns, uint64_t to_ns,
			     const struct kes_line_sink *sink);
