#include "viewer/answers/weights.h"

#include <stdio.h>

#include "render/export/weights.h"
#include "viewer/query.h"

int kes_page_weight_read(const char *query, enum kes_weight *out, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf key = { 0 };
	KES_TRY(kes_query_text(query, "weight", &key, err));
	for (*out = 0; *out < KES_WEIGHT_COUNT; ++*out)
		if (kes_str_is(kes_buf_str(&key), kes_weight_words[*out].key))
			return 0;
	return key.size ? kes_fail(err, -EINVAL, "there is no such weight") : 0;
}

void kes_page_weight_json(enum kes_weight weight, uint64_t total, struct kes_json *json, const char *key)
{
	const struct kes_weight_words *words = &kes_weight_words[weight];
	char plural[32];
	snprintf(plural, sizeof(plural), "%ss", words->unit ? words->unit : "");
	kes_json_begin_object(json, key);
	kes_json_text(json, "key", words->key);
	kes_json_text(json, "title", words->title);
	kes_json_text(json, "unit",
		      weight == KES_WEIGHT_GROWTH ? "B/s"
		      : words->is_size            ? "B"
		      : words->unit               ? plural
						  : "ns");
	kes_json_unsigned(json, "total", total);
	kes_json_text(json, "flags", words->flags);
	kes_json_end_object(json);
}

void kes_page_weights_json(const struct kes_profile *profile, struct kes_json *json, const char *key)
{
	const enum kes_weight usual = kes_usual_weight(profile);
	kes_json_begin_array(json, key);
	if (usual != KES_WEIGHT_COUNT)
		kes_page_weight_json(usual, kes_profile_total(profile, usual), json, NULL);
	for (enum kes_weight weight = 0; weight < KES_WEIGHT_COUNT; weight++)
		if (weight != usual)
			kes_page_weight_json(weight, kes_profile_total(profile, weight), json, NULL);
	kes_json_end_array(json);
}
