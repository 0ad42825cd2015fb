#pragma once

#include "capture/facts.h"

/**
 * Adds the round trips of @message to @facts. Those of any host but the first are left out, and so are those
 * that do not follow the last in time.
 */
int kes_round_trips_unpack(struct kes_facts *facts, const Kestrace__RoundTrips *message,
			   struct kes_error *err);
