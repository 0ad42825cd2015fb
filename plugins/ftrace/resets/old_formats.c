#include "ftrace/resets/old_formats.h"

#include <stdio.h>

#include "kernel/event_names.h"
#include "kernel/last_boot_info.h"

static const struct kes_state_label layout_label = { .flags = KES_STATE_ESSENTIAL, .key = KES_KEY_LAYOUT };

struct sender {
	const struct kes_host *host;
	uint32_t long_size;
	struct kes_format **console;
};

static int send_format(const struct sender *sender, Kestrace__FtraceFormat format, struct kes_error *err)
{
	// Users' stacks are not in the ring.
	format.has_has_user_stacks = format.has_user_stacks = false;
	const struct kes_str text = kes_message_str(format.text), group = kes_str_of(format.group);
	if (!*sender->console && kes_str_is(group, "printk") && kes_str_starts(text, "name: console\n"))
		KES_TRY(kes_format_parse(group, text, sender->long_size, sender->console, err));
	return kes_emit_state(sender->host, layout_label, KES_PACKET(FTRACE_FORMAT, ftrace_format, &format),
			      err);
}

static int send_noted(const struct sender *sender, const struct kes_boot_notes *notes, struct kes_error *err)
{
	for (size_t i = 0; i < notes->packets.count; i++) {
		const Kestrace__Packet *note = notes->packets.at[i];
		if (note->kind_case == KESTRACE__PACKET__KIND_FTRACE_FORMAT)
			KES_TRY(send_format(sender, *note->ftrace_format, err));
		else if (note->kind_case == KESTRACE__PACKET__KIND_FTRACE_STRINGS)
			KES_TRY(kes_emit_state(
				sender->host, (struct kes_state_label){ .key = KES_KEY_STRINGS }, note, err));
	}
	return 0;
}

/* Lists the tracepoints of the modules that are loaded. */
static int list_module_events(const struct kes_kallsyms *today, struct kes_strings *out,
			      struct kes_error *err)
{
	for (size_t i = 0; i < today->symbols.count; i++) {
		struct kes_str name = kes_str_of(kes_ksym_name(today, &today->symbols.at[i]));
		if (today->symbols.at[i].owner && kes_str_eat(&name, "__traceiter_") &&
		    !kes_strings_add(out, name.at))
			return kes_fail_memory(err);
	}
	return 0;
}

static int list_core_events(const struct kes_tracefs *top, const struct kes_kallsyms *today,
			    struct kes_strings *out, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 }, dynamic = { 0 };
	KES_AUTO(strings) struct kes_strings own = { 0 }, all = { 0 }, of_modules = { 0 };
	char name[320];
	KES_TRY(kes_dir_list(top->fd, "events/ftrace", KES_DIR_FOLDERS, &own, err));
	for (size_t i = 0; i < own.count; i++) {
		snprintf(name, sizeof(name), "ftrace/%.255s", own.at[i]);
		if (!kes_strings_add(out, name))
			return kes_fail_memory(err);
	}
	KES_TRY(kes_tracefs_read(top, "available_events", &text, err));
	KES_TRY(kes_event_names_parse(kes_buf_str(&text), &all, err));
	KES_TRY(list_module_events(today, &of_modules, err));
	kes_tracefs_read(top, "dynamic_events", &dynamic, err);
	for (size_t i = 0; i < all.count; i++) {
		snprintf(name, sizeof(name), ":%.255s", all.at[i]);
		if (!kes_str_find(kes_buf_str(&dynamic), name, NULL) &&
		    !kes_strings_has(&of_modules, strchr(all.at[i], '/') + 1) &&
		    !kes_strings_add(out, all.at[i]))
			return kes_fail_memory(err);
	}
	return 0;
}

/* A module's string does not move with the kernel, so its address then matches nothing. */
static int send_moved_strings(const struct kes_host *host, const struct kes_tracefs *top, uint64_t slide,
			      struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 }, moved = { 0 };
	if (kes_tracefs_read(top, "printk_formats", &text, err) < 0)
		return 0;
	kes_last_boot_move_strings(kes_buf_str(&text), slide, &moved);
	KES_TRY(kes_buf_check(&moved, err));
	Kestrace__FtraceStrings strings = KESTRACE__FTRACE_STRINGS__INIT;
	KES_SET(&strings, text, kes_message_bytes(kes_buf_str(&moved)));
	return kes_emit_state(host, (struct kes_state_label){ .key = KES_KEY_STRINGS },
			      KES_PACKET(FTRACE_STRINGS, ftrace_strings, &strings), err);
}

static int send_todays(const struct sender *sender, const struct kes_last_boot *boot,
		       const struct kes_tracefs *top, const struct kes_kallsyms *today, struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings events = { 0 };
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(list_core_events(top, today, &events, err));
	for (size_t i = 0; i < events.count; i++) {
		struct kes_str rest;
		uint64_t id;
		if (kes_tracefs_read(top, kes_event_path(events.at[i], "format").text, &text, err) < 0 ||
		    !kes_str_find(kes_buf_str(&text), "\nID: ", &rest) ||
		    !kes_str_to_u64(kes_str_word(&rest), 10, &id) ||
		    !kes_last_boot_has_event(boot, (uint32_t)id))
			continue;
		Kestrace__FtraceFormat format = KESTRACE__FTRACE_FORMAT__INIT;
		format.group = events.at[i];
		*strchr(format.group, '/') = '\0';
		KES_SET(&format, text, kes_message_bytes(kes_buf_str(&text)));
		KES_TRY(send_format(sender, format, err));
	}
	return 0;
}

int kes_old_formats_send(const struct kes_host *host, const struct kes_last_boot *boot,
			 const struct kes_old_kernel *old, const struct kes_kallsyms *today,
			 struct kes_format **console, struct kes_error *err)
{
	const struct sender sender = { host, boot->layout.abi.long_size, console };
	if (boot->noted)
		return send_noted(&sender, &boot->notes, err);
	if (!old->is_same_build)
		return 0;
	struct kes_tracefs top;
	KES_TRY(kes_tracefs_open(&top, err));
	KES_AUTO(fd) int fd = top.fd;
	uint64_t slide;
	if (kes_old_kernel_slide(old, today, &slide))
		KES_TRY(send_moved_strings(host, &top, slide, err));
	return send_todays(&sender, boot, &top, today, err);
}
