#include "capture/kes/last_boot.h"

#include <stdio.h>

#include "base/file.h"
#include "base/protobuf.h"
#include "capture/text/load.h"

#define SWAP(a, b)                                                                                           \
	do {                                                                                                 \
		__typeof__(a) swapped = (a);                                                                 \
		(a) = (b);                                                                                   \
		(b) = swapped;                                                                               \
	} while (0)

static void replace_session(struct kes_metadata *metadata, Kestrace__SessionBegin *then)
{
	Kestrace__SessionBegin *session = metadata->facts.session;
	SWAP(session->device, then->device);
	SWAP(session->config, then->config);
	SWAP(session->clocks, then->clocks);
	metadata->resolver.files.release = session->device ? session->device->kernel_release : NULL;
	metadata->facts.linux_version = kes_linux_version(kes_str_of(metadata->resolver.files.release));
}

int kes_last_boot_apply(struct kes_metadata *metadata, Kestrace__LastBoot *message, struct kes_error *err)
{
	struct kes_facts *facts = &metadata->facts;
	facts->last_boot.is_recovered = true;
	if (message->session && facts->session)
		replace_session(metadata, message->session);
	KES_TRY(kes_facts_take_labels(facts, err));
	if (message->has_end_ns) {
		facts->last_boot.whole_since_ns = KES_MIN(message->whole_since_ns, message->end_ns);
		facts->last_boot.end_ns = message->end_ns;
	}
	if (message->has_panic)
		kes_str_copy(facts->last_boot.panic, sizeof(facts->last_boot.panic),
			     kes_message_str(message->panic));
	kes_buf_add_str(&metadata->dump, kes_message_str(message->dump));
	facts->last_boot.is_from_pstore |= message->has_dump;
	return kes_buf_check(&metadata->dump, err);
}

void kes_last_boot_apply_end(struct kes_facts *facts)
{
	if (!facts->last_boot.is_recovered)
		return;
	facts->started_ns = facts->last_boot.whole_since_ns;
	facts->end_ns = facts->last_boot.end_ns;
	facts->trigger.has_fired = false;
	facts->suspends.count = 0;
	kes_str_copy(facts->end_reason, sizeof(facts->end_reason),
		     kes_str_of(facts->last_boot.panic[0] ? "a panic" : "a reset"));
}

/* The text does not say what was chosen for recording, so it is read as any text is: without a session. */
static void forget_session(struct kes_metadata *metadata)
{
	struct kes_facts *facts = &metadata->facts;
	const Kestrace__Device *device = kes_facts_device(facts);
	if (device)
		snprintf(facts->uname, sizeof(facts->uname), "%s, %s", kes_str_of(device->hostname).at,
			 kes_str_of(device->machine).at);
	metadata->resolver.files.release = NULL;
	kes_auto_message(&facts->session);
	facts->session = NULL;
}

int kes_last_boot_load_dump(struct kes_metadata *metadata, struct kes_dat_layout *layout,
			    struct kes_error *err)
{
	if (metadata->facts.buffers.count || metadata->cpu_buffers.count || metadata->has_probes ||
	    metadata->facts.has_user_stacks)
		return kes_fail(err, -EBADMSG, "it has both pages and a dump of the last boot");
	forget_session(metadata);
	KES_AUTO(fd) int fd = kes_file_temporary(err);
	KES_TRY(fd);
	if ((errno = -kes_fd_write_all(fd, metadata->dump.data, metadata->dump.size)))
		return kes_fail_errno(err, "write a temporary file");
	kes_buf_free(&metadata->dump);
	// A text numbers its kinds from the first, so that of log lines is declared again after them.
	kes_kinds_free(&metadata->kinds);
	metadata->kinds = (struct kes_kinds){ 0 };
	KES_AUTO(fd) int pages = kes_text_load(metadata, fd, layout, err);
	if (pages < 0)
		return kes_wrap(err, "the dump from pstore");
	struct kes_kind *kind;
	for (size_t i = 0; i < metadata->sources.count; i++) {
		const struct kes_source_state *source = &metadata->sources.at[i];
		if (source->has_data)
			KES_TRY(kes_kinds_of_source(&metadata->kinds, source->id, source->name,
						    KES_RECORD_LOG, &kind, err));
	}
	return kes_take_fd(&pages);
}
