/* A capture from `recover` is of an earlier boot than the session that fetched it. */
#pragma once

#include "capture/dat/layout.h"
#include "capture/metadata.h"

/** Puts what @message says of that boot in place of the session's own facts. It may take parts of it. */
int kes_last_boot_apply(struct kes_metadata *metadata, Kestrace__LastBoot *message, struct kes_error *err);

/** Puts that boot's times and its end in place of the session's. Does nothing for any other capture. */
void kes_last_boot_apply_end(struct kes_facts *facts);

/** For a capture whose events are a dump's text: does as kes_text_load() with that text. */
int kes_last_boot_load_dump(struct kes_metadata *metadata, struct kes_dat_layout *layout,
			    struct kes_error *err);
