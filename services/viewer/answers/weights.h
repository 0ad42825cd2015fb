/* A profile's weights, as the page names them. */
#pragma once

#include "analysis/profile.h"
#include "render/json.h"

/** The one that @query names as "weight"; or KES_WEIGHT_COUNT if it names none. */
int kes_page_weight_read(const char *query, enum kes_weight *out, struct kes_error *err);

/** Adds a Weight. */
void kes_page_weight_json(enum kes_weight weight, uint64_t total, struct kes_json *json, const char *key);

/** Adds an array of them all. The one that a flame graph has by default comes first. */
void kes_page_weights_json(const struct kes_profile *profile, struct kes_json *json, const char *key);
