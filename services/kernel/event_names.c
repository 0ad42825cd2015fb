#include "kernel/event_names.h"

#include <fnmatch.h>

#include "base/suggest.h"

const struct kes_category kes_categories[] = {
	{ "sched", "sched/*" },
	{ "irq", "irq/* irq_vectors/*" },
	{ "power", "power/*" },
	{ "freq", "power/cpu_frequency power/cpu_frequency_limits power/clock_set_rate clk/clk_set_rate "
		  "devfreq/devfreq_frequency" },
	{ "idle", "power/cpu_idle" },
	{ "block", "block/*" },
	{ "disk", "block/* ext4/ext4_da_write_begin ext4/ext4_da_write_end ext4/ext4_sync_file_* "
		  "f2fs/f2fs_sync_f* f2fs/f2fs_write_begin f2fs/f2fs_write_end f2fs/f2fs_readpage* "
		  "erofs/erofs_readpage* hmdfs/hmdfs_syncfs_*" },
	{ "net", "net/* napi/* skb/* sock/* tcp/* udp/* qdisc/*" },
	{ "memory", "kmem/* vmscan/* compaction/* oom/* filemap/*" },
	{ "memreclaim", "vmscan/*" },
	{ "pagecache", "filemap/*" },
	{ "workqueue", "workqueue/*" },
	{ "timer", "timer/* alarmtimer/*" },
	// The group "syscalls" misses 32-bit tasks on a 64-bit kernel, and many boards lack it.
	{ "syscalls", "raw_syscalls/*" },
	{ "i2c", "i2c/* smbus/*" },
	{ "spi", "spi/*" },
	{ "gpio", "gpio/*" },
	{ "mmc", "mmc/*" },
	{ "regulator", "regulator/*" },
	{ "clk", "clk/*" },
	{ "binder", "binder/*" },
	// Bare names, for a kernel's command line is short.
	{ "boot",
	  "initcall irq irq_vectors task_newtask task_rename sched_switch sched_waking sched_wakeup_new "
	  "sched_process_fork sched_process_exec sched_process_exit module_load sys_enter_finit_module" },
	{ NULL, NULL },
};

enum {
	NAME_MAX_BYTES = 256
};

int kes_event_names_parse(struct kes_str available_events, struct kes_strings *out, struct kes_error *err)
{
	for (struct kes_str line; (line = kes_str_word(&available_events)).size;) {
		if (!memchr(line.at, ':', line.size))
			continue;
		if (!kes_strings_add_n(out, line.at, line.size))
			return kes_fail_memory(err);
		*strchr(out->at[out->count - 1], ':') = '/';
	}
	kes_strings_sort(out);
	return 0;
}

bool kes_event_is_markers(const char *pattern)
{
	return strcmp(pattern, "markers") == 0 || strcmp(pattern, "ftrace/print") == 0 ||
	       strcmp(pattern, "ftrace:print") == 0;
}

static const struct kes_category *find_category(const char *name)
{
	for (const struct kes_category *category = kes_categories; category->name; category++)
		if (strcmp(category->name, name) == 0)
			return category;
	return NULL;
}

bool kes_event_is_category(const char *pattern)
{
	return find_category(pattern) != NULL;
}

static bool glob_matches(struct kes_str glob, struct kes_str name)
{
	char glob_text[NAME_MAX_BYTES], name_text[NAME_MAX_BYTES];
	kes_str_copy(glob_text, sizeof(glob_text), glob);
	kes_str_copy(name_text, sizeof(name_text), name);
	return glob.size < sizeof(glob_text) && fnmatch(glob_text, name_text, 0) == 0;
}

static bool matches(struct kes_str pattern, struct kes_str event)
{
	const struct kes_str group = kes_str_cut(&event, '/');
	const char separator = kes_str_find(pattern, "/", NULL) ? '/' : ':';
	if (!pattern.size || !memchr(pattern.at, separator, pattern.size))
		return glob_matches(pattern, group) || glob_matches(pattern, event);
	const struct kes_str group_pattern = kes_str_cut(&pattern, separator);
	return glob_matches(group_pattern, group) && (!pattern.size || glob_matches(pattern, event));
}

bool kes_event_matches(const char *pattern, const char *event)
{
	// A session's start tries each of its patterns on thousands of events, and most name another group.
	if (kes_is_word(pattern[0]) && pattern[0] != event[0] && strchr(pattern, '/'))
		return false;
	const struct kes_category *category = find_category(pattern);
	if (!category)
		return strcmp(pattern, "all") == 0 ||
		       matches(kes_str_trim(kes_str_of(pattern)), kes_str_of(event));
	for (struct kes_str members = kes_str_of(category->members); members.size;)
		if (matches(kes_str_word(&members), kes_str_of(event)))
			return true;
	return false;
}

int kes_event_unknown(const char *pattern, const struct kes_strings *events, const char *where,
		      const char *lister, struct kes_error *err)
{
	struct kes_suggestion nearest = { .typed = kes_str_of(pattern) }, nearest_group = nearest;
	struct kes_str after_group = nearest.typed;
	kes_str_cut(&after_group, strchr(pattern, '/') ? '/' : ':');
	struct kes_suggestion by_name = { .typed = after_group.size ? after_group : nearest.typed };
	for (const struct kes_category *category = kes_categories; category->name; category++)
		kes_suggest(&nearest_group, category->name);
	kes_suggest(&nearest_group, "markers");
	for (size_t i = 0; i < events->count; i++) {
		struct kes_str name = kes_str_of(events->at[i]);
		kes_suggest(&nearest, events->at[i]);
		const struct kes_str group = kes_str_cut(&name, '/');
		kes_suggest_as(&nearest_group, events->at[i], group);
		kes_suggest_as(&by_name, events->at[i], name);
		// Most names repeat their group, which people leave out: sched/switch.
		if (name.size > group.size && memcmp(name.at, group.at, group.size) == 0)
			kes_suggest_as(&by_name, events->at[i], kes_str_skip(name, group.size + 1));
	}

	kes_error_set(err, -ENOENT, "no event \"%.128s\" %s", pattern, where);
	if (!nearest_group.distance)  // the name of a category, spelt correctly
		return kes_advise(err, "; `%s` shows those that it has", lister);
	const struct kes_suggestion *best = nearest.distance <= by_name.distance ? &nearest : &by_name;
	if (!after_group.size && nearest_group.distance <= best->distance &&
	    kes_suggestion_is_close(&nearest_group))
		return kes_advise(err, " (did you mean %.*s?)", (int)strcspn(nearest_group.best, "/"),
				  nearest_group.best);
	if (kes_suggestion_is_close(best))
		return kes_advise(err, " (did you mean %s?)", best->best);
	return kes_advise(err, "; `%s` shows those that it has", lister);
}
