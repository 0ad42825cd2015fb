#include "capture/kes/log_lines.h"

#include "base/protobuf.h"
#include "base/scope.h"

/* So that sums do not overflow. */
#define DROPPED_MAX (UINT64_C(1) << 48)

static bool is_kernels_clock(const struct kes_facts *facts)
{
	const struct kes_str clock = kes_str_of(facts->clock);
	return kes_str_is(clock, "local") || kes_str_is(clock, "global") || kes_str_is(clock, "perf");
}

int kes_log_lines_unpack(const Kestrace__LogLines *in, const struct kes_facts *facts,
			 struct kes_log_taker taker, struct kes_error *err)
{
	for (size_t i = 0; i < in->n_lines; i++) {
		const Kestrace__LogLines__Line *line = in->lines[i];
		if (line->level >= KES_LEVEL_UNKNOWN || line->dropped > DROPPED_MAX ||
		    line->time_ns > INT64_MAX)
			return kes_fail(err, -EBADMSG, "a log's line has an impossible level, count or time");
		const bool keeps_stamp = line->has_local_ns && is_kernels_clock(facts);
		struct kes_record record = {
			.type = line->has_dropped ? KES_RECORD_LOG_GAP : KES_RECORD_LOG,
			.cpu = KES_NO_CPU,
			.pid = line->pid,
			.time = keeps_stamp ? line->local_ns : 0,
			.session_ns =
				keeps_stamp ? kes_facts_session_ns(facts, line->local_ns) : line->time_ns,
			.log = { .origin = kes_message_str(line->origin),
				 .tag = kes_message_str(line->tag),
				 .message = kes_message_str(line->message),
				 .level = line->has_level ? (enum kes_log_level)line->level
							  : KES_LEVEL_UNKNOWN,
				 .is_time_approximate = line->is_time_approximate && !keeps_stamp,
				 .dropped = line->dropped }
		};
		KES_TRY(taker.take(taker.context, &record, err));
	}
	return 0;
}

static int give(enum kes_record_type type, const char *origin, struct kes_str message, uint64_t time_ns,
		struct kes_log_taker taker, struct kes_error *err)
{
	struct kes_record record = { .type = type,
				     .cpu = KES_NO_CPU,
				     .session_ns = time_ns,
				     .log = { .origin = kes_str_of(origin),
					      .message = message,
					      .level = kes_log_level_stated(message),
					      .is_time_approximate = true } };
	return taker.take(taker.context, &record, err);
}

int kes_console_lines_unpack(const struct kes_facts *facts, struct kes_log_taker taker, struct kes_error *err)
{
	uint64_t time_ns = facts->session && facts->session->clocks ? facts->session->clocks->session_ns : 0;
	for (size_t i = 0; i < facts->console.lines.count; i++) {
		time_ns = KES_MAX(time_ns, facts->console.lines.at[i].session_ns);
		KES_TRY(give(KES_RECORD_LOG, "console", kes_facts_console_text(facts, i), time_ns, taker,
			     err));
	}
	return 0;
}

static const char *origin_of(bool is_error)
{
	return is_error ? "stderr" : "stdout";
}

int kes_output_lines_end(struct kes_output_lines *lines, struct kes_log_taker taker, struct kes_error *err)
{
	struct kes_str line;
	for (size_t i = 0; i < KES_COUNT(lines->splitters); i++)
		if (kes_line_splitter_take_rest(&lines->splitters[i], &line))
			KES_TRY(give(KES_RECORD_LOG, origin_of(i), line, lines->time_ns, taker, err));
	return 0;
}

static int split(struct kes_output_lines *lines, bool is_error, struct kes_str text,
		 struct kes_log_taker taker, struct kes_error *err)
{
	for (struct kes_str line; kes_line_splitter_next(&lines->splitters[is_error], &text, &line);)
		KES_TRY(give(KES_RECORD_LOG, origin_of(is_error), line, lines->time_ns, taker, err));
	return kes_buf_check(&lines->splitters[is_error].begun, err);
}

int kes_output_lines_unpack(struct kes_output_lines *lines, const Kestrace__CommandOutput *in,
			    uint64_t frame_ns, struct kes_log_taker taker, struct kes_error *err)
{
	if (in->n_read_ns != in->n_read_bytes)
		return kes_fail(err, -EBADMSG, "the columns of the command's output differ in length");
	if (in->dropped_bytes)
		KES_TRY(kes_output_lines_end(lines, taker, err));
	lines->time_ns = KES_MAX(lines->time_ns, in->n_read_ns ? in->read_ns[0] : frame_ns);
	if (in->dropped_bytes)
		KES_TRY(give(KES_RECORD_LOG_GAP, origin_of(in->is_error), kes_str_of(""), lines->time_ns,
			     taker, err));
	struct kes_str rest = kes_message_str(in->text);
	for (size_t i = 0; i < in->n_read_ns; i++) {
		const size_t size = KES_MIN(rest.size, (size_t)in->read_bytes[i]);
		lines->time_ns = KES_MAX(lines->time_ns, in->read_ns[i]);
		KES_TRY(split(lines, in->is_error, (struct kes_str){ rest.at, size }, taker, err));
		rest = kes_str_skip(rest, size);
	}
	return split(lines, in->is_error, rest, taker, err);
}

void kes_output_lines_free(struct kes_output_lines *lines)
{
	for (size_t i = 0; i < KES_COUNT(lines->splitters); i++)
		kes_buf_free(&lines->splitters[i].begun);
}
