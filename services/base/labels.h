/* The user's labels of a capture, such as release=1.2. */
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "base/vec.h"

/** All zeros is none. The two lists go together, and no key is there twice. */
struct kes_labels {
	struct kes_strings keys, values;
};

/** Fails for a key that it has, and for a key or a value that is not allowed. */
int kes_labels_add(struct kes_labels *labels, struct kes_str key, struct kes_str value,
		   struct kes_error *err);

/** The same for "KEY=VALUE". */
int kes_labels_parse(struct kes_labels *labels, const char *text, struct kes_error *err);

/** The value of @key, or null. */
const char *kes_labels_find(const struct kes_labels *labels, struct kes_str key);

void kes_auto_labels(struct kes_labels *labels);
