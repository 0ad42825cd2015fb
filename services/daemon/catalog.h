/* Asks every plugin what it offers, each in a child process, so that a bad one costs only itself. */
#pragma once

#include "base/vec.h"
#include "daemon/daemon.h"
#include "session.pb-c.h"

/** The question that asks only for a plugin's sources. The others are Request.Inspect's. */
#define KES_QUESTION_SOURCES 0

/** All zeros is an empty one. */
struct kes_catalog {
	KES_VEC(Kestrace__Response__Capabilities__Source *) sources;
	KES_VEC(Kestrace__Response__Findings__Finding *) findings;
	struct kes_strings refused;
	KES_VEC(Kestrace__Response *) answers;  // owns the sources and the findings
};

int kes_catalog_scan(const struct kes_daemon *daemon, int32_t question, struct kes_catalog *catalog,
		     struct kes_error *err);

/** Finds a source, or fails with those that there are and the plugins that were refused. */
int kes_catalog_find(const struct kes_catalog *catalog, const char *name,
		     const Kestrace__Response__Capabilities__Source **out, struct kes_error *err);

void kes_auto_catalog(struct kes_catalog *catalog);
