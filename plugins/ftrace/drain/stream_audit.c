#include "ftrace/drain/stream_audit.h"

#include "base/protobuf.h"

/* A 32-bit kernel's counter wraps around after some hours at a high rate. */
static bool has_fallen(uint64_t before, uint64_t now)
{
	return now < before && (before > UINT32_MAX || (uint32_t)(now - before) >> 28 || !now);
}

static void carry(uint64_t *carried, uint64_t before, uint64_t now, bool was_cleared)
{
	*carried += was_cleared ? before : now < before ? UINT64_C(1) << 32 : 0;
}

void kes_stream_audit_check(struct kes_stream_audit *audit, const struct kes_cpu_stats *stats)
{
	struct kes_buffer_audit *buffer = audit->buffer;
	const struct kes_cpu_stats *last = &audit->last;
	const bool was_cleared = has_fallen(last->read, stats->read) || (audit->has_read && !stats->read) ||
				 has_fallen(last->overrun, stats->overrun);
	if (was_cleared) {
		// Every CPU was cleared, but only those that have been read from can tell.
		if (audit->buffer_gaps == buffer->gaps)
			buffer->gaps++;
		buffer->was_cleared = true;
	} else if (!audit->has_read && stats->read > last->read) {
		audit->taken += stats->read - last->read;
		audit->gap_is_due = true;
		buffer->has_other_reader = true;
	}
	carry(&audit->carried.read, last->read, stats->read, was_cleared);
	carry(&audit->carried.overrun, last->overrun, stats->overrun, was_cleared);
	carry(&audit->carried.commit_overrun, last->commit_overrun, stats->commit_overrun, was_cleared);
	carry(&audit->carried.dropped, last->dropped, stats->dropped, was_cleared);
	audit->last = *stats;
	audit->has_read = false;
}

void kes_stream_audit_check_drops(struct kes_stream_audit *audit, const struct kes_cpu_stats *stats,
				  uint64_t before_read_ns)
{
	if (stats->dropped > audit->drops_noted) {
		audit->drops_from_ns = audit->drops_from_ns ? audit->drops_from_ns : before_read_ns;
		audit->drops_until_ns = before_read_ns;
	}
	audit->drops_noted = stats->dropped;
}

void kes_stream_audit_place_drops(struct kes_stream_audit *audit, uint64_t time_ns)
{
	if (!audit->drops_from_ns || time_ns < audit->drops_from_ns)
		return;
	audit->gap_is_due = true;
	if (time_ns >= audit->drops_until_ns)
		audit->drops_from_ns = audit->drops_until_ns = 0;
}

void kes_stream_audit_count_gap(struct kes_stream_audit *audit)
{
	audit->gaps++;
	audit->gap_is_due = false;
	audit->buffer_gaps = audit->buffer->gaps;
}

void kes_stream_audit_totals(const struct kes_stream_audit *audit, Kestrace__FtraceTotals *out)
{
	const struct kes_cpu_stats *last = &audit->last, *carried = &audit->carried;
	KES_SET(out, overrun, carried->overrun + last->overrun);
	KES_SET(out, commit_overrun, carried->commit_overrun + last->commit_overrun);
	KES_SET(out, dropped, carried->dropped + last->dropped + audit->taken);
	KES_SET(out, unread, last->entries);
	KES_SET(out, read, carried->read + last->read - audit->taken);
	if (audit->gaps)
		KES_SET(out, uncounted_gaps, audit->gaps);
}
