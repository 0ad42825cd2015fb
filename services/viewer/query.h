/* The values in a request's query, which is the part of its address after the "?". */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

/** The longest value, once it is decoded. */
#define KES_QUERY_VALUE_MAX (60u << 10)

struct kes_query_ids {
	uint32_t *at;
	size_t count, capacity;
};

/** Adds the value to @out; or nothing, if the query has none of that @name. */
int kes_query_text(const char *query, const char *name, struct kes_buf *out, struct kes_error *err);

/**
 * Leaves *@value as it is if there is none. The page counts in floating point, so a fraction is cut off, and
 * what is negative is 0.
 */
int kes_query_number(const char *query, const char *name, uint64_t *value, struct kes_error *err);

/** Whole numbers with commas between them. */
int kes_query_ids(const char *query, const char *name, struct kes_query_ids *out, struct kes_error *err);

static inline void kes_auto_query_ids(struct kes_query_ids *ids)
{
	KES_VEC_FREE(ids);
}
