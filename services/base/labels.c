#include "base/labels.h"

// An export repeats the labels in every row.
enum {
	LABELS_MAX = 32,
	KEY_MAX = 64,
	VALUE_MAX = 256,
};

/* A key needs no escapes in JSON, SQL or a shell. */
static bool is_key(struct kes_str key)
{
	for (size_t i = 0; i < key.size; i++)
		if (!kes_is_word(key.at[i]) && key.at[i] != '-' && key.at[i] != '.')
			return false;
	return key.size && key.size <= KEY_MAX;
}

int kes_labels_add(struct kes_labels *labels, struct kes_str key, struct kes_str value, struct kes_error *err)
{
	if (!is_key(key))
		return kes_fail(
			err, -EINVAL,
			"a label's key is 1 to %d letters, digits, \"_\", \"-\" and \".\", not \"%.*s\"",
			KEY_MAX, KES_STR_ARG(key));
	if (!value.size)
		return kes_fail(err, -EINVAL, "the label %.*s has no value; give one, or leave the label out",
				KES_STR_ARG(key));
	if (value.size > VALUE_MAX)
		return kes_fail(err, -EINVAL, "the value of the label %.*s has %zu bytes; the limit is %d",
				KES_STR_ARG(key), value.size, VALUE_MAX);
	if (kes_labels_find(labels, key))
		return kes_fail(err, -EINVAL, "the label %.*s is given twice; keep one", KES_STR_ARG(key));
	if (labels->keys.count == LABELS_MAX)
		return kes_fail(err, -EINVAL, "there are over %d labels; leave some out", LABELS_MAX);
	if (!kes_strings_add_n(&labels->values, value.at, value.size))
		return kes_fail_memory(err);
	if (kes_strings_add_n(&labels->keys, key.at, key.size))
		return 0;
	free(labels->values.at[--labels->values.count]);
	return kes_fail_memory(err);
}

int kes_labels_parse(struct kes_labels *labels, const char *text, struct kes_error *err)
{
	if (!strchr(text, '='))
		return kes_fail(err, -EINVAL, "--label takes KEY=VALUE, such as release=1.2, not \"%s\"",
				text);
	struct kes_str value = kes_str_of(text);
	const struct kes_str key = kes_str_cut(&value, '=');
	return kes_labels_add(labels, key, value, err);
}

const char *kes_labels_find(const struct kes_labels *labels, struct kes_str key)
{
	for (size_t i = 0; i < labels->keys.count; i++)
		if (kes_str_is(key, labels->keys.at[i]))
			return labels->values.at[i];
	return NULL;
}

void kes_auto_labels(struct kes_labels *labels)
{
	kes_strings_free(&labels->keys);
	kes_strings_free(&labels->values);
}
