/*
 * The source `kallsyms`: sends the whole table once, then the symbols of each module that is loaded. For
 * those that the host has cached, it sends only an id and a base address.
 */
#pragma once

#include <kestrace/plugin.h>

extern const struct kes_source kes_kallsyms_source;

struct kes_kallsyms;

/** For another source: reads the running kernel's symbols as this one does, and sends nothing. */
int kes_kallsyms_source_read(const struct kes_host *host, bool may_lift, struct kes_kallsyms *table,
			     struct kes_error *err);
