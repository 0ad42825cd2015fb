/* `kestrace probe --vars` and `--lines`: what there is to probe. The text is escaped for a terminal. */
#pragma once

#include "probes/target.h"

/** The variables at each site of @spec, with their types. */
int kes_probe_list_variables(struct kes_probe_target *target, const char *spec, struct kes_buf *out,
			     struct kes_error *err);

/** The source of a function, or of a range of lines, with those marked that can take a probe. */
int kes_probe_list_lines(struct kes_probe_target *target, const char *spec, struct kes_buf *out,
			 struct kes_error *err);
