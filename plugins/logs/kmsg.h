/* Reads the kernel's log. Any number of programs can do that at once. */
#pragma once

#include <time.h>

#include "logs/line.h"

struct kes_kmsg;

/** With @since_boot, it starts at the oldest line that the kernel holds; otherwise where kes_kmsg_begin() is
 * called. */
int kes_kmsg_open(clockid_t session_clock, bool since_boot, struct kes_kmsg **out, struct kes_error *err);
void kes_kmsg_free(struct kes_kmsg *kmsg);

/** False if the kernel's clock cannot be read, so that lines get their time of arrival. */
bool kes_kmsg_has_exact_times(const struct kes_kmsg *kmsg);

void kes_kmsg_begin(struct kes_kmsg *kmsg);

int kes_kmsg_fd(const struct kes_kmsg *kmsg);

/** Gives every line that was there at the call. Call it about once a second at least, to follow the clocks'
 * drift. */
void kes_kmsg_read(struct kes_kmsg *kmsg, const struct kes_line_sink *sink);
