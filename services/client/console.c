#include "client/console.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/protobuf.h"
#include "transport/line_chunk.h"

enum {
	// Most bytes of a chunk are not text, so these seldom let a piece of one through.
	BYTES_PER_STRAY_BYTE = 8,
	ENDING_LEAST = 16,
};

/* The size of the character that @text starts with, if a console would print it or obey it. Otherwise 0. */
static size_t character_size(struct kes_str text)
{
	uint32_t code = 0;
	const size_t size = kes_utf8_decode(text, &code);
	return code >= ' ' || (code && strchr("\a\b\t\033", (int)code)) ? size : 0;
}

struct kes_str kes_console_text_of(struct kes_str line)
{
	size_t strays = 0;
	struct kes_str ending = line;
	for (struct kes_str rest = line; rest.size;) {
		const size_t size = character_size(rest);
		rest = kes_str_skip(rest, size ? size : 1);
		if (!size) {
			strays++;
			ending = rest;
		}
	}
	const bool starts_as_chunk =
		line.size > 1 && line.at[0] == '#' && (uint8_t)line.at[1] <= KES_CHUNK_CLOSE;
	if (!starts_as_chunk && strays * BYTES_PER_STRAY_BYTE <= line.size)
		return line;
	// The kernel prints in the middle of whatever is being sent.
	return ending.size >= ENDING_LEAST ? ending : kes_str_of("");
}

int kes_console_frame(struct kes_frame_writer *writer, struct kes_str text, uint64_t session_ns,
		      struct kes_frame *frame, struct kes_error *err)
{
	Kestrace__ConsoleLine line = KESTRACE__CONSOLE_LINE__INIT;
	KES_SET(&line, arrival_ns, kes_clock_ns(CLOCK_REALTIME));
	KES_SET(&line, text, kes_message_bytes(text));
	*frame = (struct kes_frame){ .first_ns = session_ns, .key = KES_HOST_KEY_CONSOLE };
	return kes_host_frame_seal(writer, KES_PACKET(CONSOLE_LINE, console_line, &line), frame, err);
}
