#include "heap/uprobes/probed_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/linux_version.h"
#include "common/emit.h"
#include "kernel/event_format.h"
#include "kernel/probe_line.h"

#define EVENTS_FILE "uprobe_events"

int kes_probed_files_open(struct kes_probed_files *files, struct kes_error *err)
{
	if (files->tracefs.fd < 0)
		KES_TRY(kes_tracefs_open(&files->tracefs, err));
	if (!kes_tracefs_has(&files->tracefs, EVENTS_FILE))
		return kes_fail(err, -ENOTSUP,
				"this kernel has no uprobes; build it with CONFIG_UPROBE_EVENTS");
	// Linux 5.4 first let an event have several sites, but at first perf then corrupted a list of the
	// kernel's. That cannot be tried safely.
	struct utsname system;
	files->shares_events =
		uname(&system) == 0 && kes_linux_version(kes_str_of(system.release)) >= KES_LINUX(5, 6);
	return 0;
}

static int write_site(const struct kes_probed_files *files, const char *event, int fd,
		      const struct kes_allocator_site *site, struct kes_error *err)
{
	const struct kes_arch_probes *rules = &files->arch->probes;
	const uint8_t *arguments = rules->argument_registers;
	char line[256];
	// The descriptor stands for exactly the file that was read, whatever characters its path has.
	snprintf(line, sizeof(line),
		 "%c:%s /proc/self/fd/%d:%#" PRIx64 " at=%s:u64 sp=%s:u64 a=%s:u64 b=%s:u64 c=%s:u64",
		 site->role == KES_SITE_RETURN ? 'r' : 'p', event, fd, site->offset,
		 rules->program_counter_name, rules->register_names[files->arch->frames.stack_pointer],
		 rules->register_names[site->role == KES_SITE_ENTRY ? arguments[0]
								    : rules->result_registers[0]],
		 rules->register_names[arguments[1]], rules->register_names[arguments[2]]);
	if (kes_tracefs_append(&files->tracefs, EVENTS_FILE, line, err) < 0)
		return kes_wrap(err, "the kernel refuses a probe on its %s", site->function);
	return 0;
}

/* Defines a new event at @site, and sets its @name. */
static int define_event(struct kes_probed_files *files, struct kes_probed_file *file, int fd,
			const struct kes_allocator_site *site, char name[64], struct kes_error *err)
{
	char path[sizeof(files->tracefs.path) + sizeof(EVENTS_FILE)], undo[2 + 64];
	snprintf(name, 64, KES_PROBE_GROUP "_%.32s_heap/at_%u", files->source->session_id, files->defined++);
	snprintf(path, sizeof(path), "%s/" EVENTS_FILE, files->tracefs.path);
	snprintf(undo, sizeof(undo), "-:%s", name);
	KES_TRY(kes_emit_undo(files->source->host, KES_UNDO_APPEND, path, undo, err));
	KES_TRY(write_site(files, name, fd, site, err));

	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_AUTO(format) struct kes_format *format = NULL;
	KES_TRY(kes_tracefs_read(&files->tracefs, kes_event_path(name, "format").text, &text, err));
	KES_TRY(kes_format_parse(kes_str_of(KES_PROBE_GROUP), kes_buf_str(&text), files->arch->word_size,
				 &format, err));
	const struct kes_field *first = kes_format_field(format, kes_str_of("at"));
	if (!first)
		return kes_fail(err, -ENOTSUP, "this kernel's uprobes have a format that is not known");
	const struct kes_allocator_event event = { format->id, site->role, first->offset };
	return KES_VEC_PUSH(&file->events, event) && KES_VEC_PUSH(&files->events, event)
		       ? 0
		       : kes_fail_memory(err);
}

static int search_and_define(struct kes_probed_files *files, struct kes_probed_file *file, int fd,
			     struct kes_error *err)
{
	struct kes_elf_identity *identity = &file->identity;
	if (!kes_elf_identify(fd, identity) || !identity->is_64_bit ||
	    identity->machine != files->arch->machine)
		return 0;
	KES_TRY(file->sent_symbols ? kes_allocator_find_by(fd, identity, files->arch, file->sent_symbols,
							   &file->allocator, err)
				   : kes_allocator_find(fd, identity, files->arch, &file->allocator, err));
	char names[KES_SITE_ROLES][64] = { { 0 } };
	for (size_t i = 0; i < file->allocator.sites.count; i++) {
		const struct kes_allocator_site *site = &file->allocator.sites.at[i];
		char *name = names[site->role];
		KES_TRY(name[0] && files->shares_events ? write_site(files, name, fd, site, err)
							: define_event(files, file, fd, site, name, err));
	}
	return 0;
}

static struct kes_probed_file *find(const struct kes_probed_files *files, const struct kes_probed_file *like)
{
	for (size_t i = 0; i < files->all.count; i++)
		if (files->all.at[i]->device == like->device &&
		    memcmp(&files->all.at[i]->version, &like->version, sizeof(like->version)) == 0)
			return files->all.at[i];
	return NULL;
}

int kes_probed_files_get(struct kes_probed_files *files, const struct kes_file_origin *origin,
			 const struct kes_probed_file **out, struct kes_error *err)
{
	*out = NULL;
	struct kes_probed_file wanted = { 0 };
	struct stat status;
	KES_AUTO(fd) int fd = kes_file_origin_open(origin, &wanted.version);
	if (fd < 0 || fstat(fd, &status) < 0)
		return 0;
	wanted.device = status.st_dev;
	struct kes_probed_file *file = find(files, &wanted);
	if (!file) {
		if (!KES_VEC_RESERVE(&files->all, files->all.count + 1) || !(file = malloc(sizeof(*file))))
			return kes_fail_memory(err);
		*file = wanted;
		file->index = (uint32_t)files->all.count;
		files->all.at[files->all.count++] = file;
	}
	if (file->search == KES_FILE_UNREAD || file->search == KES_FILE_ANSWERED) {
		KES_AUTO(free) struct kes_error *refusal = malloc(sizeof(*refusal));
		if (!refusal)
			return kes_fail_memory(err);
		file->search = file->search == KES_FILE_UNREAD ? KES_FILE_READ : KES_FILE_FINAL;
		if (search_and_define(files, file, fd, refusal) < 0)
			file->refusal = KES_TAKE(refusal);
	}
	if (file->refusal)
		return kes_fail(err, file->refusal->code, "%.200s: %s", origin->path, file->refusal->text);
	*out = file;
	return 0;
}

/* The tracker's files have the low ids. */
static uint32_t flip_id(uint32_t index_or_id)
{
	return UINT32_MAX - index_or_id;
}

static void send_request(const struct kes_host *host, const struct kes_probed_file *file, const char *path)
{
	const char *names[KES_ALLOCATOR_SYMBOLS];
	char *texts[KES_ALLOCATOR_SYMBOLS];
	kes_allocator_symbol_names(names);
	for (size_t i = 0; i < KES_COUNT(names); i++)
		texts[i] = kes_message_text(names[i]);
	Kestrace__MappedFile described = KESTRACE__MAPPED_FILE__INIT;
	KES_SET(&described, id, flip_id(file->index));
	KES_SET(&described, path, kes_message_bytes(kes_str_of(path)));
	KES_SET(&described, build_id, kes_message_bytes(kes_build_id_bytes(&file->identity.id)));
	Kestrace__FrameRulesWanted wanted = KESTRACE__FRAME_RULES_WANTED__INIT;
	wanted.file = &described;
	wanted.symbols = texts;
	wanted.n_symbols = KES_COUNT(texts);
	KES_AUTO(buf) struct kes_buf packed = { 0 };
	kes_message_pack(&wanted.base, &packed);
	if (!packed.failed)
		host->want_frame_rules(host, packed.data, packed.size);
}

int kes_probed_files_ask(struct kes_probed_files *files, const struct kes_probed_file *file, const char *path,
			 struct kes_error *err)
{
	if (!file->identity.id.size)
		return kes_fail(err, -ENOENT,
				"it is a static program with no symbol malloc, and no build-id to find its "
				"debug file by; link it with --build-id");
	if (file->search == KES_FILE_READ) {
		files->all.at[file->index]->search = KES_FILE_ASKED_FOR;
		send_request(files->source->host, file, path);
	}
	return kes_fail(err, file->search == KES_FILE_ASKED_FOR ? -EAGAIN : -ENOENT,
			"it is a static program with no symbol malloc, and no debug file has told where that "
			"is; give record its debug file with --debug-dir");
}

bool kes_probed_files_take_answer(struct kes_probed_files *files, struct kes_str packed)
{
	KES_AUTO(message)
	Kestrace__FrameRules *answer =
		kestrace__frame_rules__unpack(NULL, packed.size, (const uint8_t *)packed.at);
	struct kes_probed_file *file = answer && flip_id(answer->file) < files->all.count
					       ? files->all.at[flip_id(answer->file)]
					       : NULL;
	if (!file || file->search != KES_FILE_ASKED_FOR)
		return false;
	if (answer->n_symbols == KES_ALLOCATOR_SYMBOLS)
		file->sent_symbols = calloc(KES_ALLOCATOR_SYMBOLS, sizeof(*file->sent_symbols));
	for (size_t i = 0; file->sent_symbols && i < KES_ALLOCATOR_SYMBOLS; i++)
		file->sent_symbols[i] =
			(struct kes_defined_symbol){ answer->symbols[i]->address, answer->symbols[i]->size,
						     (uint8_t)answer->symbols[i]->type };
	file->search = file->sent_symbols ? KES_FILE_ANSWERED : KES_FILE_FINAL;
	return true;
}

const struct kes_allocator_event *kes_probed_files_event(const struct kes_probed_files *files, uint32_t id)
{
	for (size_t i = 0; i < files->events.count; i++)
		if (files->events.at[i].id == id)
			return &files->events.at[i];
	return NULL;
}

void kes_probed_files_free(struct kes_probed_files *files)
{
	for (size_t i = 0; i < files->all.count; i++) {
		kes_auto_allocator(&files->all.at[i]->allocator);
		KES_VEC_FREE(&files->all.at[i]->events);
		free(files->all.at[i]->sent_symbols);
		free(files->all.at[i]->refusal);
		free(files->all.at[i]);
	}
	KES_VEC_FREE(&files->all);
	KES_VEC_FREE(&files->events);
	kes_close(&files->tracefs.fd);
}
