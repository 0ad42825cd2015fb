#include "viewer/index/columns.h"

#include "base/scope.h"
#include "timeline/observer.h"

/* Adds an array, whose values @write adds for each @item of the selection. */
#define ADD_COLUMN(json, key, selection, item, write)                                                        \
	do {                                                                                                 \
		kes_json_begin_array(json, key);                                                             \
		for (size_t at = 0; at < (selection)->items.count; at++) {                                   \
			const struct kes_item *const(item) = &(selection)->items.at[at];                     \
			write;                                                                               \
		}                                                                                            \
		kes_json_end_array(json);                                                                    \
	} while (0)

void kes_columns_begin(struct kes_columns *columns, const char *key)
{
	kes_json_begin_object(columns->json, key);
	kes_json_begin_array(columns->json, "lanes");
}

static size_t index_of(struct kes_columns *columns, kes_name name)
{
	const kes_name *found = KES_MAP_ITEM(&columns->name_index, &columns->names, name, name);
	columns->failed |= !found;
	return found ? (size_t)(found - columns->names.at) : 0;
}

static uint64_t since_origin(const struct kes_selection *selection, uint64_t time)
{
	return time - KES_MIN(time, selection->origin);
}

/* It is 0 only if nothing is covered. */
static uint64_t load_in_thousandths(const struct kes_item *item)
{
	if (!item->busy_ns)
		return 0;
	const uint64_t load =
		(uint64_t)((double)item->busy_ns * 1000 / (double)(item->to - item->from) + 0.5);
	return KES_MAX(load, 1U);
}

static bool has_waker(const struct kes_item *item)
{
	return item->parts & KES_ITEM_HAS_WAKER;
}

static void add_wakers(struct kes_columns *columns, const struct kes_selection *selection)
{
	struct kes_json *json = columns->json;
	ADD_COLUMN(json, "waker_name", selection, item,
		   kes_json_unsigned_if(json, NULL, has_waker(item),
					has_waker(item) ? index_of(columns, item->waker.name) : 0));
	ADD_COLUMN(json, "waker_pid", selection, item,
		   kes_json_unsigned_if(json, NULL, has_waker(item) && item->waker.pid != KES_UNKNOWN_PID,
					item->waker.pid));
	ADD_COLUMN(json, "waker_cpu", selection, item,
		   kes_json_unsigned_if(json, NULL, has_waker(item), item->waker.cpu));
	ADD_COLUMN(
		json, "waker_time", selection, item,
		kes_json_unsigned_if(json, NULL, has_waker(item), since_origin(selection, item->waker.time)));
	ADD_COLUMN(json, "waker_stack", selection, item,
		   kes_json_unsigned(json, NULL, has_waker(item) ? item->waker.stack : 0));
}

static void add_values(struct kes_json *json, const struct kes_selection *selection)
{
	ADD_COLUMN(json, "value", selection, item, kes_json_real(json, NULL, item->value.last));
	ADD_COLUMN(json, "min", selection, item, kes_json_real(json, NULL, item->value.min));
	ADD_COLUMN(json, "max", selection, item, kes_json_real(json, NULL, item->value.max));
}

/* An item that has each detail which any of the selection has. */
static struct kes_item union_of(const struct kes_selection *selection)
{
	struct kes_item any = { 0 };
	for (size_t i = 0; i < selection->items.count; i++) {
		const struct kes_item *item = &selection->items.at[i];
		any.to |= item->to - item->from;
		any.flags |= item->flags;
		any.parts |= item->parts;
		any.stack |= item->stack;
	}
	return any;
}

static void add_details(struct kes_columns *columns, const struct kes_selection *selection)
{
	struct kes_json *json = columns->json;
	const struct kes_item any = union_of(selection);
	if (any.to && !(any.parts & KES_ITEM_HAS_VALUE))
		ADD_COLUMN(json, "load", selection, item,
			   kes_json_thousandths(json, NULL, load_in_thousandths(item)));
	if (any.flags)
		ADD_COLUMN(json, "flags", selection, item, kes_json_unsigned(json, NULL, item->flags));
	if (any.parts & KES_ITEM_HAS_PID)
		ADD_COLUMN(json, "pid", selection, item,
			   kes_json_unsigned_if(json, NULL, item->parts & KES_ITEM_HAS_PID, item->pid));
	if (any.parts & KES_ITEM_HAS_CPU)
		ADD_COLUMN(json, "cpu", selection, item,
			   kes_json_unsigned_if(json, NULL, item->parts & KES_ITEM_HAS_CPU, item->cpu));
	if (any.stack)
		ADD_COLUMN(json, "stack", selection, item, kes_json_unsigned(json, NULL, item->stack));
	if (has_waker(&any))
		add_wakers(columns, selection);
	if (any.parts & KES_ITEM_HAS_VALUE)
		add_values(json, selection);
}

void kes_columns_add_lane(struct kes_columns *columns, uint32_t track, size_t lane,
			  const struct kes_selection *selection)
{
	struct kes_json *json = columns->json;
	if (!selection->items.count)
		return;
	kes_json_begin_object(json, NULL);
	kes_json_unsigned(json, "track", track);
	kes_json_unsigned(json, "lane", lane);
	ADD_COLUMN(json, "from", selection, item,
		   kes_json_unsigned(json, NULL, since_origin(selection, item->from)));
	ADD_COLUMN(json, "to", selection, item,
		   kes_json_unsigned(json, NULL, since_origin(selection, item->to)));
	ADD_COLUMN(json, "name", selection, item,
		   kes_json_unsigned(json, NULL, index_of(columns, item->name)));
	ADD_COLUMN(json, "count", selection, item, kes_json_unsigned(json, NULL, item->others + 1));
	add_details(columns, selection);
	kes_json_end_object(json);
}

int kes_columns_end(struct kes_columns *columns, struct kes_names *names, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf scratch = { 0 };
	struct kes_json *json = columns->json;
	kes_json_end_array(json);
	kes_json_begin_array(json, "names");
	for (size_t i = 0; i < columns->names.count; i++)
		kes_json_str(json, NULL, kes_names_text(names, columns->names.at[i], &scratch));
	kes_json_end_array(json);
	kes_json_end_object(json);
	return columns->failed ? kes_fail_memory(err) : kes_buf_check(&scratch, err);
}

void kes_auto_columns(struct kes_columns *columns)
{
	kes_map_free(&columns->name_index);
	KES_VEC_FREE(&columns->names);
}
