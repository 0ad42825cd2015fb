#include "ftrace/kernel_image.h"

#include <fcntl.h>

#include "base/build_id.h"
#include "base/intern.h"
#include "base/scope.h"
#include "common/emit.h"

enum {
	// _stext is near the top of kallsyms; on x86 the per-CPU symbols come first.
	STEXT_WITHIN_BYTES = 128 << 10,
	LAYOUT_LINES = 16,
};

struct kes_text_start kes_kernel_text_start(void)
{
	KES_AUTO(fd) int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_text_start start = { 0 };
	size_t lines = 0;  // from _stext on
	for (size_t seen = 0; fd >= 0 && seen < STEXT_WITHIN_BYTES && lines < LAYOUT_LINES;) {
		uint8_t *room = kes_buf_reserve(&text, 1024);
		const ssize_t got = room ? read(fd, room, 1024) : -1;
		if (got <= 0)
			break;
		text.size += (size_t)got;
		seen += (size_t)got;
		struct kes_str rest = kes_buf_str(&text);
		while (lines < LAYOUT_LINES && memchr(rest.at, '\n', rest.size)) {
			struct kes_str line = kes_str_cut(&rest, '\n');
			uint64_t address;
			if ((!lines && !kes_str_ends(line, " _stext")) ||
			    !kes_str_to_u64(kes_str_word(&line), 16, &address))
				continue;
			if (!lines++)
				start.address = address;
			start.layout = kes_hash_more(kes_hash_more(start.layout, line),
						     KES_KEY_OF(address - start.address));
		}
		kes_buf_consume(&text, text.size - rest.size);
	}
	return start;
}

int kes_kernel_image_send(const struct kes_host *host, struct kes_error *err)
{
	const struct kes_build_id id = kes_build_id_of_running(NULL);
	Kestrace__KernelImage image = KESTRACE__KERNEL_IMAGE__INIT;
	KES_SET(&image, build_id, kes_message_bytes(kes_build_id_bytes(&id)));
	image.stext = kes_kernel_text_start().address;
	image.has_stext = image.stext != 0;
	return kes_emit_state(host, (struct kes_state_label){ .key = KES_KEY_KERNEL_IMAGE },
			      KES_PACKET(KERNEL_IMAGE, kernel_image, &image), err);
}
