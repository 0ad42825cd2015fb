#include "sampling/announce.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scope.h"
#include "kernel/proc_text.h"

enum {
	PACKET_MAPPINGS = 128,
	JIT_PACKET_BYTES = 64 << 10,
	JIT_BYTES_MAX = 256 << 20,
};

static Kestrace__MappedFile describe_file(const struct kes_tracked_processes *processes,
					  const struct kes_code_file *file)
{
	Kestrace__MappedFile message = KESTRACE__MAPPED_FILE__INIT;
	KES_SET(&message, id, processes->first_file_id + file->id);
	KES_SET(&message, path, kes_message_bytes(kes_str_of(file->name)));
	KES_SET(&message, build_id, kes_message_bytes(kes_build_id_bytes(&file->identity.id)));
	return message;
}

static void want_rules_from(const struct kes_tracked_processes *processes, const struct kes_code_file *file,
			    uint32_t address)
{
	Kestrace__MappedFile described = describe_file(processes, file);
	Kestrace__FrameRulesWanted wanted = KESTRACE__FRAME_RULES_WANTED__INIT;
	wanted.file = &described;
	KES_SET(&wanted, from_address, address);
	KES_AUTO(buf) struct kes_buf packed = { 0 };
	kes_message_pack(&wanted.base, &packed);
	if (!packed.failed)
		processes->host->want_frame_rules(processes->host, packed.data, packed.size);
}

void kes_file_want_rules(const struct kes_tracked_processes *processes, struct kes_code_file *file)
{
	if (!file->has_asked_for_rules && file->identity.id.size && !file->image.size)
		want_rules_from(processes, file, 0);
	file->has_asked_for_rules = true;
}

bool kes_files_take_rules(struct kes_tracked_processes *processes, struct kes_str packed)
{
	KES_AUTO(message)
	Kestrace__FrameRules *part =
		kestrace__frame_rules__unpack(NULL, packed.size, (const uint8_t *)packed.at);
	const uint32_t index = part ? part->file - processes->first_file_id - 1 : UINT32_MAX;
	struct kes_code_file *file =
		index < processes->files.all.count ? processes->files.all.at[index] : NULL;
	if (!part || !file || !kes_rule_table_add(&file->sent_rules, part))
		return false;
	if (part->has_next_address)
		want_rules_from(processes, file, part->next_address);
	return part->n_row_steps;
}

static int send_file(const struct kes_tracked_processes *processes, struct kes_code_file *file,
		     struct kes_error *err)
{
	if (file->sent_generation == processes->label.generation)
		return 0;
	file->sent_generation = processes->label.generation;
	Kestrace__MappedFile message = describe_file(processes, file);
	if (file->image.size)
		KES_SET(&message, image, kes_message_bytes(kes_buf_str(&file->image)));
	return kes_emit_state(processes->host, processes->label,
			      KES_PACKET(MAPPED_FILE, mapped_file, &message), err);
}

static int send_mappings(struct kes_tracked_processes *processes, struct kes_tracked_process *process,
			 uint32_t word_size, size_t *next, struct kes_error *err)
{
	Kestrace__AddressSpace__Mapping rows[PACKET_MAPPINGS], *pointers[PACKET_MAPPINGS];
	Kestrace__AddressSpace message = KESTRACE__ADDRESS_SPACE__INIT;
	KES_SET(&message, id, process->space);
	KES_SET(&message, process, process->first_space);
	message.mappings = pointers;
	for (; *next < process->mappings.count && message.n_mappings < PACKET_MAPPINGS; (*next)++) {
		struct kes_code_mapping *mapping = &process->mappings.at[*next];
		if (mapping->is_sent && process->announced_generation == processes->label.generation)
			continue;
		const struct kes_file_origin origin = { mapping->path, mapping->inode, process->pid,
							mapping->start, mapping->end };
		if (mapping->path[0] && !mapping->file &&
		    !(mapping->file = kes_code_files_get(&processes->files, &origin, word_size)))
			return kes_fail_memory(err);
		Kestrace__AddressSpace__Mapping *row = pointers[message.n_mappings] =
			&rows[message.n_mappings];
		message.n_mappings++;
		kestrace__address_space__mapping__init(row);
		KES_SET(row, start, mapping->start);
		KES_SET(row, size, mapping->end - mapping->start);
		if (mapping->file) {
			KES_SET(row, offset, mapping->offset);
			KES_SET(row, file, processes->first_file_id + mapping->file->id);
			KES_TRY(send_file(processes, mapping->file, err));
		}
		mapping->is_sent = true;
	}
	return kes_emit_state(processes->host, processes->label,
			      KES_PACKET(ADDRESS_SPACE, address_space, &message), err);
}

int kes_process_announce(struct kes_tracked_processes *processes, struct kes_tracked_process *process,
			 uint32_t word_size, struct kes_error *err)
{
	if (process->sent_generation == processes->label.generation)
		return 0;
	if (!process->space)
		process->space = ++processes->spaces;
	if (!process->first_space) {
		process->first_space = process->space;
		struct kes_process_stat stat;
		if (kes_process_stat_read(process->pid, &stat) && stat.start_stack)
			process->stack_top = stat.start_stack;
	}
	if (process->announced_generation != processes->label.generation)
		process->jit_bytes_sent = 0;
	for (size_t next = 0; next < process->mappings.count;)
		KES_TRY(send_mappings(processes, process, word_size, &next, err));
	process->sent_generation = process->announced_generation = processes->label.generation;
	return 0;
}

/* Anyone can write to /tmp, so a link, a pipe or a device there is not followed. */
static int open_jit_map(struct kes_tracked_process *process)
{
	if (!process->own_pid)
		process->own_pid = kes_process_own_pid(process->pid);
	char path[64];
	const int root = snprintf(path, sizeof(path), "/proc/%u/root", process->pid);
	const bool is_gone = access(path, F_OK) < 0;
	snprintf(path + root, sizeof(path) - (size_t)root, "/tmp/perf-%u.map", process->own_pid);
	const char *chosen = is_gone && process->own_pid == process->pid ? path + root : path;
	struct stat status;
	if (lstat(chosen, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (uint64_t)status.st_size <= process->jit_bytes_sent)
		return -1;
	return open(chosen, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

int kes_process_send_jit(const struct kes_tracked_processes *processes, struct kes_tracked_process *process,
			 struct kes_error *err)
{
	KES_AUTO(fd) int fd = open_jit_map(process);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	while (fd >= 0 && process->jit_bytes_sent < JIT_BYTES_MAX) {
		uint8_t *room = kes_buf_reserve(&text, JIT_PACKET_BYTES);
		if (!room)
			return kes_fail_memory(err);
		const int64_t got = kes_fd_read_at(fd, process->jit_bytes_sent, room, JIT_PACKET_BYTES);
		const uint8_t *last = got > 0 ? memrchr(room, '\n', (size_t)got) : NULL;
		if (!last)
			break;
		Kestrace__JitSymbols message = KESTRACE__JIT_SYMBOLS__INIT;
		KES_SET(&message, process, process->first_space);
		KES_SET(&message, offset, process->jit_bytes_sent);
		KES_SET(&message, text, kes_message_bytes(kes_str_bytes(room, (size_t)(last - room) + 1)));
		KES_TRY(kes_emit_state(processes->host, processes->label,
				       KES_PACKET(JIT_SYMBOLS, jit_symbols, &message), err));
		process->jit_bytes_sent += message.text.len;
	}
	return 0;
}
