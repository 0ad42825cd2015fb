/* Writes the Items of web/api.d.ts: each lane as columns, and then the names that those refer to. */
#pragma once

#include "render/json.h"
#include "viewer/index/names.h"
#include "viewer/index/selection.h"

/** Start from { .json }. */
struct kes_columns {
	struct kes_json *json;
	struct kes_map name_index;
	KES_VEC(kes_name) names;
	bool failed;  // memory ran out
};

void kes_columns_begin(struct kes_columns *columns, const char *key);

/** An empty @selection adds nothing. */
void kes_columns_add_lane(struct kes_columns *columns, uint32_t track, size_t lane,
			  const struct kes_selection *selection);

int kes_columns_end(struct kes_columns *columns, struct kes_names *names, struct kes_error *err);
void kes_auto_columns(struct kes_columns *columns);
