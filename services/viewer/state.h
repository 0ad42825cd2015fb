/* The answer that describes all captures: how far each is indexed, and where it lies on the page's axis. */
#pragma once

#include "viewer/shown_capture.h"

struct kes_live_state {
	const char *phase, *file;
	char message[512];
};

/** Adds a State. @live is null unless a session is shown. */
int kes_state_json(struct kes_shown_capture *const *captures, size_t count, const struct kes_live_state *live,
		   bool has_comparison, struct kes_json *json, const char *key, struct kes_error *err);
