#include "capture/capture.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text_file.h"
#include "capture/dat/header.h"
#include "capture/kes/frame_file.h"
#include "capture/kes/last_boot.h"
#include "capture/kes/state.h"
#include "capture/partial_file.h"
#include "capture/text/folded.h"
#include "capture/text/load.h"
#include "input/foreign.h"
#include "input/input.h"

enum {
	// The largest kallsyms seen is 17 MB.
	SYMBOL_TEXT_MAX = 512 << 20
};

struct kes_capture {
	struct kes_metadata metadata;
	int fd;
	bool is_dat;  // or text, which is laid into pages like a trace.dat's
	struct kes_dat_layout dat;
	int frames_fd;  // of a .kes whose events are a dump's text; @fd then has that text's pages
};

int kes_capture_new(struct kes_capture **out, struct kes_error *err)
{
	struct kes_capture *capture = calloc(1, sizeof(*capture));
	if (!capture)
		return kes_fail_memory(err);
	capture->fd = capture->frames_fd = -1;
	*out = capture;
	return 0;
}

void kes_capture_free(struct kes_capture *capture)
{
	kes_metadata_free(&capture->metadata);
	KES_VEC_FREE(&capture->dat.extents);
	KES_VEC_FREE(&capture->dat.later_extents);
	kes_close(&capture->fd);
	kes_close(&capture->frames_fd);
	free(capture);
}

bool kes_capture_recognise(struct kes_str start)
{
	return kes_frame_file_recognise(start) || kes_dat_recognise(start);
}

bool kes_capture_opens_in_part(struct kes_str start)
{
	return kes_capture_recognise(start) || kes_text_recognise(start);
}

static int read_event_text(struct kes_capture *capture, int fd, struct kes_error *err)
{
	KES_TRY(kes_foreign_refuse_binary(fd, err));
	capture->metadata.facts.file_kind = "text";
	capture->is_dat = true;
	KES_TRY(capture->fd = kes_text_load(&capture->metadata, fd, &capture->dat, err));
	return 0;
}

static int read_symbol_text(struct kes_metadata *metadata, int fd, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	KES_TRY(kes_fd_read_all(fd, "it", SYMBOL_TEXT_MAX, &text, err));
	KES_TRY(kes_text_clean(&text, err));
	KES_TRY(kes_kallsyms_feed(&table, kes_buf_str(&text), err));
	KES_TRY(kes_kallsyms_finish(&table, err));
	if (kes_kallsyms_hidden(&table))
		return kes_fail(err, -EPERM,
				"every address in it is zero, hidden by kernel.kptr_restrict; read "
				"/proc/kallsyms again as root, after `sysctl kernel.kptr_restrict=1`");
	if (!table.symbols.count)
		return kes_fail(err, -EBADMSG,
				"it is not a capture, a trace.dat or an ELF file, and no line of it is a "
				"text symbol such as \"c0100000 T _stext\"");
	if (table.bad_lines)
		kes_notes_add(&metadata->problems.warnings,
			      "skipped %zu lines that are not symbols; the first is line %zu",
			      table.bad_lines, table.first_bad_line);
	metadata->facts.file_kind = "kallsyms";
	return kes_kernel_symbols_adopt(&metadata->resolver.symbols, &table, err);
}

static int read_frames(struct kes_capture *capture, struct kes_error *err)
{
	KES_TRY(kes_state_load(&capture->metadata, capture->fd, err));
	if (!capture->metadata.dump.size)
		return 0;
	capture->frames_fd = kes_take_fd(&capture->fd);
	capture->is_dat = true;
	KES_TRY(capture->fd = kes_last_boot_load_dump(&capture->metadata, &capture->dat, err));
	return 0;
}

static int load(struct kes_capture *capture, enum kes_open_purpose purpose, uint64_t most_bytes,
		struct kes_error *err)
{
	struct kes_metadata *metadata = &capture->metadata;
	uint8_t bytes[128];
	struct stat status;
	const int64_t got = kes_fd_read_at(capture->fd, 0, bytes, sizeof(bytes));
	if (got < 0 || fstat(capture->fd, &status) < 0)
		return kes_fail_errno(err, "read");
	metadata->facts.file_bytes = KES_MIN((uint64_t)status.st_size, most_bytes);

	const struct kes_str start = kes_str_bytes(bytes, (size_t)got);
	if (kes_frame_file_recognise(start)) {
		metadata->facts.file_kind = "capture";
		return read_frames(capture, err);
	}
	if (kes_dat_recognise(start)) {
		metadata->facts.file_kind = "trace.dat";
		capture->is_dat = true;
		return kes_dat_load_header(metadata, capture->fd, &capture->dat, err);
	}
	if (kes_str_starts(start, "\x89KES"))
		return kes_fail(
			err, -EBADMSG,
			"it is a capture whose line ends were converted; copy it again as a binary file");
	if (purpose == KES_OPEN_SYMBOLS && kes_elf_recognise(start))
		return kes_fail(err, -ENOEXEC,
				"it is an ELF file, not a list of symbols; give it as --vmlinux");
	KES_AUTO(fd) int fd = kes_take_fd(&capture->fd);
	if (purpose != KES_OPEN_SYMBOLS ? read_event_text(capture, fd, err) == 0
					: read_symbol_text(metadata, fd, err) == 0)
		return 0;
	if (err->code == -EBADMSG && purpose == KES_OPEN_PROFILE && kes_folded_recognise(fd)) {
		metadata->facts.file_kind = KES_FOLDED_KIND;
		capture->is_dat = false;
		capture->fd = kes_take_fd(&fd);
		return 0;
	}
	if (err->code == -EBADMSG)
		KES_TRY(kes_foreign_refuse(fd, err));
	return kes_error_code(err);
}

static int open_fd(int fd, enum kes_open_purpose purpose, bool is_growing, uint64_t most_bytes,
		   struct kes_capture **out, struct kes_error *err)
{
	KES_AUTO(fd) int own_fd = fd;
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	KES_TRY(own_fd);
	KES_TRY(kes_capture_new(&capture, err));
	capture->fd = kes_take_fd(&own_fd);
	capture->metadata.is_growing = is_growing;
	KES_TRY(load(capture, purpose, most_bytes, err));
	*out = KES_TAKE(capture);
	return 0;
}

int kes_capture_open_fd(int fd, enum kes_open_purpose purpose, struct kes_capture **out,
			struct kes_error *err)
{
	return open_fd(fd, purpose, false, UINT64_MAX, out, err);
}

int kes_capture_open_first_bytes(int fd, uint64_t size, struct kes_capture **out, struct kes_error *err)
{
	return open_fd(fd, KES_OPEN_EVENTS, false, size, out, err);
}

int kes_capture_open_growing(int fd, struct kes_capture **out, struct kes_error *err)
{
	return open_fd(fd, KES_OPEN_EVENTS, true, UINT64_MAX, out, err);
}

bool kes_capture_is_growing(const struct kes_capture *capture)
{
	return capture->metadata.is_growing;
}

void kes_capture_note_damage(struct kes_capture *capture, const char *text)
{
	kes_notes_add(&capture->metadata.problems.damage, "%s", text);
}

int kes_capture_open(const char *path, enum kes_open_purpose purpose, struct kes_capture **out,
		     struct kes_error *err)
{
	struct kes_error damage;
	const int fd = kes_input_open_partly(path, kes_capture_opens_in_part, &damage, err);
	if (kes_capture_open_fd(fd, purpose, out, err) < 0)
		return kes_wrap(err, "%s", kes_input_name(path));
	if (damage.code)
		kes_capture_note_damage(*out, damage.text);
	return 0;
}

const struct kes_facts *kes_capture_facts(const struct kes_capture *capture)
{
	return &capture->metadata.facts;
}

const struct kes_kinds *kes_capture_kinds(const struct kes_capture *capture)
{
	return &capture->metadata.kinds;
}

const struct kes_string_table *kes_capture_strings(const struct kes_capture *capture)
{
	return &capture->metadata.strings;
}

const char *kes_capture_disk(const struct kes_capture *capture, uint32_t number)
{
	return kes_open_files_disk(&capture->metadata.open_files, number);
}

const struct kes_problems *kes_capture_problems(const struct kes_capture *capture)
{
	return &capture->metadata.problems;
}

struct kes_resolver *kes_capture_resolver(struct kes_capture *capture)
{
	return &capture->metadata.resolver;
}

struct kes_spaces *kes_capture_spaces(struct kes_capture *capture)
{
	return &capture->metadata.spaces;
}

struct kes_finished_stacks *kes_capture_finished_stacks(struct kes_capture *capture)
{
	return &capture->metadata.finished_stacks;
}

struct kes_metadata *kes_capture_metadata(struct kes_capture *capture)
{
	return &capture->metadata;
}

void kes_capture_warn(struct kes_capture *capture, const char *text)
{
	kes_notes_add(&capture->metadata.problems.warnings, "%s", text);
}

struct kes_print_context kes_capture_print_context(struct kes_capture *capture,
						   const struct kes_record *record, struct kes_buf *scratch)
{
	const struct kes_facts *facts = &capture->metadata.facts;
	const bool is_past_initcall = facts->since_boot && record->kind &&
				      record->session_ns < kes_facts_takeover_ns(facts) &&
				      strcmp(record->kind->group, "initcall") == 0;
	return (struct kes_print_context){ .resolver = &capture->metadata.resolver,
					   .strings = &capture->metadata.strings,
					   .time_ns = record->session_ns,
					   .abi = record->event.raw.abi,
					   .probe_address = record->event.probe_address,
					   .scratch = scratch,
					   .prototypes = &capture->metadata.prototypes,
					   .linux_version = facts->linux_version,
					   .names_core_only = is_past_initcall };
}

struct kes_capture_storage kes_capture_storage(const struct kes_capture *capture)
{
	return (struct kes_capture_storage){ capture->fd, capture->is_dat ? &capture->dat : NULL,
					     capture->frames_fd };
}
