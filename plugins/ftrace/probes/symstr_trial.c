#include "ftrace/probes/symstr_trial.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/scope.h"
#include "common/perf_ring.h"

bool kes_symstr_shows_zero(const struct kes_tracefs *top, const char *event)
{
	KES_AUTO(buf) struct kes_buf path = { 0 }, text = { 0 };
	kes_buf_printf(&path, "events/%s/id", event);
	uint64_t id, hits = 0;
	if (kes_tracefs_read(top, kes_buf_text(&path), &text, &(struct kes_error){ 0 }) < 0 ||
	    !kes_str_to_u64(kes_str_trim(kes_buf_str(&text)), 10, &id))
		return false;
	const struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT, .size = sizeof(attributes), .config = id, .disabled = 1
	};
	KES_AUTO(fd) int counter = kes_perf_event_open(&attributes, -1);
	if (counter < 0 ||
	    ioctl(counter, PERF_EVENT_IOC_SET_FILTER, KES_SYMSTR_TRIAL_FIELD " == \"0x0\"") < 0 ||
	    ioctl(counter, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return false;
	// Any file serves for the empty read. This one refuses it, but only after the hit.
	return read(counter, &hits, 0) <= 0 && read(counter, &hits, sizeof(hits)) == sizeof(hits) && hits;
}
