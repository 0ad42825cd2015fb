#include "ftrace/resets/last_boot.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "ftrace/resets/saved_boot.h"

enum {
	FILE_MAX = 64 << 20,
	// The kernel may not count the page that is being overwritten, nor the reader's.
	UNCOUNTED_PAGES = 2,
};

int kes_last_boot_walk(const struct kes_last_boot *boot, uint32_t cpu, kes_saved_page_callback callback,
		       void *context, struct kes_error *err)
{
	char name[32];
	snprintf(name, sizeof(name), KES_SAVED_CPU "%u", cpu);
	const uint32_t size = boot->layout.page_size;
	KES_AUTO(fd) int fd = openat(boot->folder, name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return kes_fail_errno(err, "open the saved pages of CPU %u", cpu);
	KES_AUTO(free) uint8_t *bytes = malloc(size);
	if (!bytes)
		return kes_fail_memory(err);
	int64_t got;
	for (uint64_t offset = 0; (got = kes_fd_read_at(fd, offset, bytes, size)) == size; offset += size) {
		struct kes_page page;
		if (!kes_page_open(&boot->layout, bytes, size, &page))
			page = (struct kes_page){ .used_bytes = size };
		if (page.time || page.used_bytes > boot->layout.data_offset)
			KES_TRY(callback(context, bytes, page, err));
	}
	return got < 0 ? kes_fail(err, (int)got, "read the saved pages of CPU %u: %s", cpu,
				  strerror((int)-got))
		       : 0;
}

struct survey {
	struct kes_last_boot *boot;
	uint64_t pages, first_ns;
};

static int survey_page(void *context, uint8_t *bytes __attribute__((unused)), struct kes_page page,
		       struct kes_error *err __attribute__((unused)))
{
	struct survey *survey = context;
	struct kes_last_boot *boot = survey->boot;
	survey->pages++;
	for (struct kes_ring_record record;
	     page.records.left && kes_page_next(&page, &record) == KES_PAGE_RECORD;) {
		const uint64_t id = kes_ring_record_id(&record);
		boot->seen_ids[id / 8] |= (uint8_t)(1U << (id % 8));
		survey->first_ns = KES_MIN(survey->first_ns, page.time);
		boot->last_event_ns = KES_MAX(boot->last_event_ns, page.time);
	}
	return 0;
}

/* The kernel's counters do not survive, so a CPU whose share is full counts as overwritten. */
static int survey_cpus(struct kes_last_boot *boot, const struct kes_strings *names, struct kes_error *err)
{
	const uint64_t capacity =
		(uint64_t)boot->size_kb * 1024 / (boot->layout.page_size - boot->layout.data_offset);
	uint64_t earliest_ns = UINT64_MAX;
	for (size_t i = 0; i < names->count; i++) {
		struct kes_str name = kes_str_of(names->at[i]);
		uint64_t cpu;
		if (!kes_str_eat(&name, KES_SAVED_CPU) || !kes_str_to_u64(name, 10, &cpu))
			continue;
		struct survey survey = { .boot = boot, .first_ns = UINT64_MAX };
		KES_TRY(kes_last_boot_walk(boot, (uint32_t)cpu, survey_page, &survey, err));
		if (survey.first_ns == UINT64_MAX)
			continue;
		const bool has_wrapped = survey.pages + UNCOUNTED_PAGES >= capacity;
		if (!KES_VEC_PUSH(&boot->cpus, (struct kes_saved_cpu){ (uint32_t)cpu, has_wrapped }))
			return kes_fail_memory(err);
		earliest_ns = KES_MIN(earliest_ns, survey.first_ns);
		boot->whole_since_ns = KES_MAX(boot->whole_since_ns, has_wrapped ? survey.first_ns : 0);
	}
	boot->whole_since_ns = KES_MAX(boot->whole_since_ns, boot->cpus.count ? earliest_ns : 0);
	return 0;
}

static int read_buffer(struct kes_last_boot *boot, const struct kes_strings *names, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	uint64_t size_kb = 0;
	KES_TRY(kes_file_read_at(boot->folder, KES_SAVED_INFO, FILE_MAX, &boot->info, err));
	KES_TRY(kes_file_read_at(boot->folder, KES_SAVED_SIZE, FILE_MAX, &text, err));
	kes_str_to_u64(kes_str_trim(kes_buf_str(&text)), 10, &size_kb);
	boot->size_kb = (uint32_t)size_kb;
	KES_TRY(kes_file_read_at(boot->folder, KES_SAVED_LAYOUT, FILE_MAX, &boot->header_page, err));
	KES_TRY(kes_page_layout_parse(kes_buf_str(&boot->header_page), KES_HOST_BIG_ENDIAN, &boot->layout,
				      err));
	if (kes_strings_has(names, KES_SAVED_NOTES)) {
		KES_TRY(kes_file_read_at(boot->folder, KES_SAVED_NOTES, FILE_MAX, &text, err));
		KES_TRY(kes_boot_notes_read(&boot->layout, kes_buf_str(&text), &boot->notes, err));
	}
	const Kestrace__Packet *note = kes_boot_notes_find(&boot->notes, KESTRACE__PACKET__KIND_LAST_BOOT);
	const Kestrace__SessionBegin *session = note ? note->last_boot->session : NULL;
	if (session && session->device)
		boot->noted = note->last_boot;
	else
		kes_auto_boot_notes(&boot->notes);
	return survey_cpus(boot, names, err);
}

/* Beside a persistent buffer, only the notes can tell that a record is not from a boot before the last. */
static bool may_be_of_last_boot(const struct kes_last_boot *boot, uint64_t hash, struct kes_str text)
{
	if (!boot->cpus.count)
		return kes_panic_log_has_dump(text);
	for (size_t i = 0; boot->noted && i < boot->noted->n_earlier_records; i++)
		if (boot->noted->earlier_records[i] == hash)
			return false;
	return boot->noted != NULL;
}

/* An oops that ends in a panic leaves two records, and the panic's has the more. */
static int choose_record(struct kes_last_boot *boot, const struct kes_strings *names, struct kes_error *err)
{
	uint64_t best = 0;
	for (size_t i = 0; i < names->count; i++) {
		struct kes_str name = kes_str_of(names->at[i]);
		KES_AUTO(buf) struct kes_buf text = { 0 };
		struct stat status;
		uint64_t hash;
		if (!kes_str_eat(&name, KES_SAVED_RECORD) || !kes_str_to_u64(name, 16, &hash) ||
		    fstatat(boot->folder, names->at[i], &status, 0) < 0)
			continue;
		KES_TRY(kes_file_read_at(boot->folder, names->at[i], FILE_MAX, &text, err));
		const uint64_t rank =
			2 * (uint64_t)status.st_mtime + 1 + kes_str_starts(kes_buf_str(&text), "Panic");
		if (rank <= best || !may_be_of_last_boot(boot, hash, kes_buf_str(&text)))
			continue;
		best = rank;
		boot->record_time_s = (uint64_t)status.st_mtime;
		const struct kes_buf earlier = boot->record;
		boot->record = text;
		text = earlier;
	}
	return kes_panic_log_parse(kes_buf_str(&boot->record), &boot->log, err);
}

int kes_last_boot_read(struct kes_last_boot *boot, struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings names = { 0 };
	KES_TRY(kes_dir_list(boot->folder, ".", KES_DIR_ALL, &names, err));
	if (kes_strings_has(&names, KES_SAVED_LAYOUT))
		KES_TRY(read_buffer(boot, &names, err));
	KES_TRY(choose_record(boot, &names, err));
	if (boot->cpus.count)
		return 0;
	boot->whole_since_ns = boot->log.whole_since_ns;
	boot->last_event_ns = boot->log.last_event_ns;
	return boot->log.dump.size ? 0 : kes_fail(err, -ENODATA, "the last boot has left no events");
}

void kes_last_boot_free(struct kes_last_boot *boot)
{
	kes_auto_boot_notes(&boot->notes);
	kes_buf_free(&boot->info);
	kes_buf_free(&boot->header_page);
	KES_VEC_FREE(&boot->cpus);
	kes_buf_free(&boot->record);
	kes_auto_panic_log(&boot->log);
}
