/* A lane's tree of merged items, against a plain array of the same items. */
#include "support/unit.h"
#include "viewer/index/lane.h"

enum {
	LANES = 3,
	ORIGIN = 1000000007,
};

struct trial {
	uint64_t seed;
	struct kes_lane_store store;
	struct kes_lane lanes[LANES];  // the last is a counter's
	KES_VEC(struct kes_item) plain[LANES];
};

static uint32_t pick(struct trial *trial, uint32_t below)
{
	return kes_test_random(&trial->seed, below);
}

/* Mostly small, and now and then far larger. */
static uint64_t pick_ns(struct trial *trial)
{
	return pick(trial, 1U << pick(trial, pick(trial, 300) ? 9 : 26));
}

static struct kes_item pick_item(struct trial *trial, uint64_t after, bool is_value)
{
	struct kes_item item = { .from = after + pick_ns(trial) };
	item.to = item.from;
	if (is_value) {
		item.parts = KES_ITEM_HAS_VALUE;
		item.value.last = item.value.min = item.value.max = pick(trial, 100000) / 8.0 - 5000;
		return item;
	}
	item.to += pick_ns(trial);
	item.busy_ns = pick(trial, 2) ? item.to - item.from : 0;
	item.flags = pick(trial, 200) ? 0 : 1U << pick(trial, 3);
	item.parts = pick(trial, 8);
	item.name = (uint64_t)pick(trial, UINT32_MAX) << pick(trial, 32);
	item.pid = item.parts & KES_ITEM_HAS_PID ? pick(trial, UINT32_MAX) : 0;
	item.cpu = item.parts & KES_ITEM_HAS_CPU ? pick(trial, 300) : 0;
	item.stack = pick(trial, 3) * pick(trial, 70000);
	item.waker.name = pick(trial, 1000);
	item.waker.pid = pick(trial, UINT32_MAX);
	item.waker.cpu = pick(trial, 4);
	item.waker.stack = pick(trial, 1000);
	// Another CPU's clock may be ahead.
	item.waker.time = item.to + 100 - pick(trial, 1000);
	return item;
}

static void grow(struct trial *trial, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		const uint32_t number = pick(trial, LANES);
		struct kes_lane *lane = &trial->lanes[number];
		const struct kes_item item =
			pick_item(trial, KES_MAX(lane->end, (uint64_t)ORIGIN), number == LANES - 1);
		kes_lane_add(lane, &trial->store, &item);
		assert_true(KES_VEC_PUSH(&trial->plain[number], item));
		if (!pick(trial, 3000))
			kes_lane_spill(lane, &trial->store);
	}
}

static void assert_same_waker(const struct kes_item *got, const struct kes_item *wanted)
{
	assert_int_equal(got->waker.name, wanted->waker.name);
	assert_int_equal(got->waker.pid, wanted->waker.pid);
	assert_int_equal(got->waker.cpu, wanted->waker.cpu);
	assert_int_equal(got->waker.stack, wanted->waker.stack);
	assert_int_equal(got->waker.time, wanted->waker.time);
}

static void assert_values_of(const struct kes_item *got, const struct kes_item *plain, size_t count)
{
	double min = plain->value.last, max = min;
	for (size_t i = 0; i < count; i++) {
		min = KES_MIN(min, plain[i].value.last);
		max = KES_MAX(max, plain[i].value.last);
	}
	assert_true(got->value.last == plain[count - 1].value.last && got->value.min == min &&
		    got->value.max == max);
}

static void assert_stands_for(const struct kes_item *got, const struct kes_item *plain, size_t count)
{
	uint64_t busy_ns = 0, longest_ns = 0;
	uint32_t flags = 0;
	for (size_t i = 0; i < count; i++) {
		busy_ns += plain[i].busy_ns;
		flags |= plain[i].flags;
		longest_ns = KES_MAX(longest_ns, plain[i].to - plain[i].from);
	}
	assert_int_equal(got->from, plain[0].from);
	assert_int_equal(got->to, plain[count - 1].to);
	assert_int_equal(got->busy_ns, busy_ns);
	assert_int_equal(got->flags, flags);
	const struct kes_item *shown = plain;
	while (shown < plain + count - 1 &&
	       (shown->to - shown->from < longest_ns || shown->name != got->name || shown->pid != got->pid ||
		shown->stack != got->stack))
		shown++;
	assert_int_equal(shown->to - shown->from, longest_ns);
	assert_int_equal(got->name, shown->name);
	assert_int_equal(got->pid, shown->pid);
	assert_int_equal(got->cpu, shown->cpu);
	assert_int_equal(got->stack, shown->stack);
	assert_int_equal(got->parts, shown->parts & ~(count > 1 ? KES_ITEM_HAS_WAKER : 0U));
	if (got->parts & KES_ITEM_HAS_WAKER)
		assert_same_waker(got, shown);
	if (got->parts & KES_ITEM_HAS_VALUE)
		assert_values_of(got, plain, count);
}

/* The answer must divide the items that touch the window among its own, and merge only what a step hides. */
static void check_window(struct trial *trial, uint32_t number, struct kes_selection *selection)
{
	const struct kes_item *plain = trial->plain[number].at, *end = plain + trial->plain[number].count;
	const uint64_t step_ns = selection->step_ns;
	kes_lane_select(&trial->lanes[number], &trial->store, selection);
	while (plain < end && plain->to < selection->from)
		plain++;
	while (end > plain && end[-1].from > selection->to)
		end--;
	const bool has_earlier = number == LANES - 1 && plain > trial->plain[number].at;
	plain -= has_earlier;
	uint64_t last_short_step = UINT64_MAX;
	for (size_t i = 0; i < selection->items.count; i++) {
		const struct kes_item *got = &selection->items.at[i];
		const size_t count = (size_t)got->others + 1;
		if (!plain || count > (size_t)(end - plain)) {
			fail_msg("the answer stands for more items than touch the window");
			return;
		}
		assert_stands_for(got, plain, count);
		plain += count;
		assert_true(count == 1 ||
			    (kes_item_longest_ns(got) < step_ns && got->to - got->from < 2 * step_ns));
		if (kes_item_longest_ns(got) >= step_ns || (has_earlier && !i))
			continue;
		assert_int_not_equal((got->from - ORIGIN) / step_ns, last_short_step);
		last_short_step = (got->from - ORIGIN) / step_ns;
	}
	assert_ptr_equal(plain, end);
}

static void check_some_window(struct trial *trial)
{
	const uint32_t number = pick(trial, LANES);
	const uint64_t whole_ns = KES_MAX(trial->lanes[number].end, (uint64_t)ORIGIN) - ORIGIN + 1000;
	const uint64_t width_ns = whole_ns >> pick(trial, 4) * pick(trial, 7);
	KES_AUTO(selection)
	struct kes_selection selection = { .from = ORIGIN +
						   whole_ns / 1000 * pick(trial, 2) * pick(trial, 1100),
					   .origin = ORIGIN,
					   .step_ns = pick(trial, 5) ? width_ns >> pick(trial, 14) : 0,
					   .most = SIZE_MAX };
	// An edge that is just where an item ends, or begins.
	if (trial->plain[number].count && pick(trial, 2)) {
		const struct kes_item *item =
			&trial->plain[number].at[pick(trial, (uint32_t)trial->plain[number].count)];
		selection.from =
			pick(trial, 2) ? item->to : item->from - KES_MIN(width_ns, item->from - ORIGIN);
	}
	selection.to = selection.from + width_ns;
	check_window(trial, number, &selection);
}

static void kes_auto_trial(struct trial *trial)
{
	for (size_t i = 0; i < LANES; i++) {
		kes_lane_free(&trial->lanes[i], &trial->store);
		KES_VEC_FREE(&trial->plain[i]);
	}
	assert_int_equal(trial->store.bytes_in_memory, 0);
	kes_lane_store_free(&trial->store);
}

TEST(any_window_of_a_growing_lane_has_what_a_plain_array_has)
{
	for (uint64_t seed = 0; seed < 3; seed++) {
		struct kes_error err;
		KES_AUTO(trial) struct trial trial = { .seed = seed };
		for (uint32_t count = 1; count < 20000; count += count / 6 + 1) {
			for (int i = 0; i < 12; i++)
				check_some_window(&trial);
			grow(&trial, count);
		}
		assert_true(trial.store.files[0].written);
		assert_ok(kes_lane_store_check(&trial.store, &err));
	}
}

TEST(a_wide_window_reads_none_of_the_items)
{
	KES_AUTO(trial) struct trial trial = { 0 };
	for (uint64_t i = 0; i < 1 << 19; i++)
		kes_lane_add(trial.lanes, &trial.store,
			     &(struct kes_item){ .from = 10 * i, .to = 10 * i + 5, .busy_ns = 5 });
	assert_int_equal(ftruncate(trial.store.files[0].fd, 0), 0);
	KES_AUTO(selection)
	struct kes_selection wide = { .to = UINT64_MAX, .step_ns = 1000, .most = SIZE_MAX };
	assert_true(kes_lane_select(trial.lanes, &trial.store, &wide));
	assert_in_range(wide.items.count, 5000, 5243);
	KES_AUTO(selection) struct kes_selection narrow = { .to = 100, .most = SIZE_MAX };
	assert_false(kes_lane_select(trial.lanes, &trial.store, &narrow));
	struct kes_error err;
	assert_refused(kes_lane_store_check(&trial.store, &err), "could not be read back");
}

TEST(of_several_instants_the_first_error_is_shown)
{
	KES_AUTO(trial) struct trial trial = { 0 };
	for (uint64_t i = 0; i < 1000; i++)
		kes_lane_add(trial.lanes, &trial.store,
			     &(struct kes_item){ .from = i,
						 .to = i,
						 .name = i,
						 .flags = i % 333 == 332 ? KES_ITEM_ERROR : 0U });
	KES_AUTO(selection) struct kes_selection selection = { .to = 1000, .step_ns = 1000, .most = 1 };
	assert_true(kes_lane_select(trial.lanes, &trial.store, &selection));
	assert_int_equal(selection.items.at[0].name, 332);
}

RUN_TESTS(T(any_window_of_a_growing_lane_has_what_a_plain_array_has),
	  T(a_wide_window_reads_none_of_the_items), T(of_several_instants_the_first_error_is_shown))
