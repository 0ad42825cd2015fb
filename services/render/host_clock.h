/* What is known of a capture's clock against the host's, as text and as JSON. */
#pragma once

#include "capture/clock/host_time.h"
#include "render/json.h"

/** "to within 310 us", or why there is no bound. */
void kes_add_clock_bound(struct kes_buf *out, const struct kes_clock_relation *relation);

/** That, with the offset and the drift. */
void kes_add_host_clock(struct kes_buf *out, const struct kes_clock_relation *relation);

/** The member "host_time". */
void kes_host_clock_member(const struct kes_clock_relation *relation, struct kes_json *json);
