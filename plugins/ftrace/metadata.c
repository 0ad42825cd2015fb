#include "ftrace/metadata.h"

#include <stdio.h>

#include "ftrace/event_stacks.h"
#include "ftrace/perf_probes.h"
#include "kernel/btf.h"
#include "kernel/format_enums.h"

enum {
	STRINGS_PER_PACKET_BYTES = 256 << 10
};

static const struct kes_state_label layout_label = { .flags = KES_STATE_ESSENTIAL, .key = KES_KEY_LAYOUT };

static int send_buffer(const struct kes_ftrace *ftrace, uint32_t number, struct kes_error *err)
{
	const struct kes_ftrace_buffer *buffer =
		&ftrace->buffers[number == KES_BUFFER_PERF ? KES_BUFFER_INSTANCE : number];
	KES_AUTO(buf) struct kes_buf header_page = { 0 }, header_event = { 0 }, clock = { 0 };
	KES_TRY(kes_tracefs_read(&buffer->folder, "events/header_page", &header_page, err));
	KES_TRY(kes_tracefs_read(&buffer->folder, "events/header_event", &header_event, err));
	KES_TRY(kes_tracefs_setting(kes_ftrace_instance(ftrace), "trace_clock", &clock, err));

	Kestrace__FtraceBuffer message = KESTRACE__FTRACE_BUFFER__INIT;
	KES_SET(&message, buffer, number);
	KES_SET(&message, header_page, kes_message_bytes(kes_buf_str(&header_page)));
	KES_SET(&message, header_event, kes_message_bytes(kes_buf_str(&header_event)));
	KES_SET(&message, big_endian, KES_HOST_BIG_ENDIAN);
	KES_SET(&message, size_kb, buffer->size_kb);
	KES_SET(&message, clock_offset_ns, ftrace->clock.offset_ns + ftrace->clock.shift_ns);
	if (ftrace->clock.shift_ns)
		KES_SET(&message, shift_ns, ftrace->clock.shift_ns);
	KES_SET(&message, cpus, ftrace->cpus.at[ftrace->cpus.count - 1] + 1);
	message.clock =
		kes_message_text(message.has_shift_ns ? ftrace->setup->clock_name : kes_buf_text(&clock));
	message.name = kes_message_text(number == KES_BUFFER_TOP    ? "top-level"
					: number == KES_BUFFER_PERF ? "perf"
								    : strrchr(buffer->folder.path, '/') + 1);
	return kes_emit_state(ftrace->host, layout_label, KES_PACKET(FTRACE_BUFFER, ftrace_buffer, &message),
			      err);
}

/* @event is "group/name". */
static int send_format(const struct kes_ftrace *ftrace, const char *event, struct kes_str text,
		       const struct kes_placed_probe *placed, struct kes_error *err)
{
	char group[256];
	kes_str_copy(group, sizeof(group), (struct kes_str){ event, strcspn(event, "/") });
	Kestrace__FtraceFormat message = KESTRACE__FTRACE_FORMAT__INIT;
	message.group = group;
	Kestrace__Probe probe;
	Kestrace__Probe__Site site, *sites[] = { &site };
	if (placed) {
		probe = *placed->probe;
		site = *placed->site;
		site.label = kes_message_text(placed->label);
		site.n_arguments = 0;
		probe.sites = sites;
		probe.n_sites = 1;
		message.probe = &probe;
	}
	if (kes_event_stacks_has(ftrace->stacks, event))
		KES_SET(&message, has_user_stacks, true);
	if (ftrace->config->since_boot &&
	    (strcmp(group, "ftrace") == 0 || kes_strings_has(&ftrace->boot.events, event)))
		KES_SET(&message, since_boot, true);
	KES_SET(&message, text, kes_message_bytes(text));
	return kes_emit_state(ftrace->host, layout_label, KES_PACKET(FTRACE_FORMAT, ftrace_format, &message),
			      err);
}

static int read_format(const struct kes_ftrace *ftrace, const char *event, struct kes_buf *out,
		       struct kes_error *err)
{
	return kes_tracefs_read(kes_ftrace_top(ftrace), kes_event_path(event, "format").text, out, err);
}

/* The formats that name enumerators come last, so that the BTF is read once, and only if there are any. */
static int send_formats(const struct kes_ftrace *ftrace, const struct kes_strings *events,
			const struct kes_placed_probes *probes, const struct kes_page_array *pages,
			struct kes_error *err)
{
	const uint32_t long_size = ftrace->buffers[KES_BUFFER_INSTANCE].layout.abi.long_size;
	KES_AUTO(format_enums) struct kes_format_enums enums = { 0 };
	KES_AUTO(strings) struct kes_strings postponed = { 0 };
	KES_AUTO(buf) struct kes_buf text = { 0 }, replaced = { 0 };
	for (size_t i = 0; i < events->count; i++) {
		const struct kes_placed_probe *placed = kes_placed_probes_find(probes, events->at[i]);
		KES_TRY(read_format(ftrace, events->at[i], &text, err));
		kes_page_array_rewrite(pages, long_size, &text);
		const int has_names = !placed && kes_abilities_have(ftrace->abilities, KES_ABILITY_BTF)
					      ? kes_format_enums_note(&enums, kes_buf_str(&text), err)
					      : 0;
		KES_TRY(has_names);
		if (!has_names)
			KES_TRY(send_format(ftrace, events->at[i], kes_buf_str(&text), placed, err));
		else if (!kes_strings_add(&postponed, events->at[i]))
			return kes_fail_memory(err);
	}
	if (kes_format_enums_look_up(&enums, KES_BTF_FOLDER, err) < 0)
		kes_emit_warning(ftrace->host, "some events will show numbers for names: %s", err->text);
	for (size_t i = 0; i < postponed.count; i++) {
		KES_TRY(read_format(ftrace, postponed.at[i], &text, err));
		kes_page_array_rewrite(pages, long_size, &text);
		replaced.size = 0;
		kes_format_enums_replace(&enums, kes_buf_str(&text), &replaced);
		KES_TRY(kes_buf_check(&replaced, err));
		KES_TRY(send_format(ftrace, postponed.at[i], kes_buf_str(&replaced), NULL, err));
	}
	return 0;
}

int kes_metadata_send_layout(const struct kes_ftrace *ftrace, const struct kes_strings *events,
			     const struct kes_placed_probes *probes, const struct kes_page_array *pages,
			     struct kes_error *err)
{
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		if (ftrace->buffers[i].is_ours ||
		    (i == KES_BUFFER_PERF && kes_perf_probes_has_any(ftrace->perf_probes)))
			KES_TRY(send_buffer(ftrace, i, err));

	// Stacks, markers and function calls: ftrace writes these without their being enabled.
	KES_AUTO(strings) struct kes_strings own = { 0 };
	KES_TRY(kes_dir_list(kes_ftrace_top(ftrace)->fd, "events/ftrace", KES_DIR_FOLDERS, &own, err));
	KES_AUTO(buf) struct kes_buf text = { 0 };
	for (size_t i = 0; i < own.count; i++) {
		char event[280];
		snprintf(event, sizeof(event), "ftrace/%s", own.at[i]);
		KES_TRY(read_format(ftrace, event, &text, err));
		KES_TRY(send_format(ftrace, event, kes_buf_str(&text), NULL, err));
	}
	return send_formats(ftrace, events, probes, pages, err);
}

int kes_metadata_send_strings(const struct kes_ftrace *ftrace, struct kes_sent_strings *sent,
			      struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	if (kes_tracefs_read(kes_ftrace_top(ftrace), "printk_formats", &text, err) < 0)
		return err->code == -ENOENT ? 0 : kes_error_code(err);
	if (sent->generation && kes_str_equal(kes_buf_str(&text), kes_buf_str(&sent->text)))
		return 0;
	kes_buf_free(&sent->text);
	sent->text = text;
	text = (struct kes_buf){ 0 };

	const struct kes_state_label label = { .key = KES_KEY_STRINGS, .generation = sent->generation++ };
	for (struct kes_str rest = kes_buf_str(&sent->text); rest.size;) {
		const struct kes_str start = rest;
		while (rest.size && start.size - rest.size < STRINGS_PER_PACKET_BYTES)
			kes_str_cut(&rest, '\n');
		Kestrace__FtraceStrings message = KESTRACE__FTRACE_STRINGS__INIT;
		KES_SET(&message, text,
			kes_message_bytes((struct kes_str){ start.at, start.size - rest.size }));
		KES_TRY(kes_emit_state(ftrace->host, label,
				       KES_PACKET(FTRACE_STRINGS, ftrace_strings, &message), err));
	}
	return 0;
}
