#include "capture/log/oops.h"

#include <inttypes.h>

#include "capture/log/backtrace.h"
#include "capture/log/kernel_evidence.h"

/* The subject borrows the capture. */
struct reading {
	struct kes_subject subject;
	struct kes_log_scanner scanner;
	struct kes_log_boot boot;
	struct kes_log_kernel kernel;
	struct kes_buf function, last_function;
};

static void kes_auto_reading(struct reading *reading)
{
	kes_log_kernel_free(&reading->kernel);
	kes_log_boot_free(&reading->boot);
	reading->subject.capture = NULL;
	kes_auto_subject(&reading->subject);
	kes_buf_free(&reading->function);
	kes_buf_free(&reading->last_function);
}

/* A name may have blanks, so it reaches to one of the words that the kernel prints after it. */
static struct kes_str task_name_in(struct kes_str rest)
{
	static const char *const ends[] = { " Not tainted", " Tainted: ", " Kdump: " };
	for (size_t i = 0; i < KES_COUNT(ends); i++) {
		struct kes_str after;
		if (kes_str_find(rest, ends[i], &after))
			rest.size -= after.size + strlen(ends[i]);
	}
	return rest;
}

bool kes_oops_task(struct kes_str text, uint32_t *pid, struct kes_str *name)
{
	while (text.size) {
		struct kes_str line = kes_str_cut(&text, '\n'), rest;
		uint64_t number;
		if (!kes_str_starts(line, "CPU: ") || !kes_str_find(line, " PID: ", &rest) ||
		    !kes_str_to_u64(kes_str_word(&rest), 10, &number) || number > UINT32_MAX ||
		    !kes_str_find(rest, "Comm: ", &rest))
			continue;
		*pid = (uint32_t)number;
		*name = task_name_in(rest);
		return true;
	}
	return false;
}

static int study(struct reading *reading, size_t *end, struct kes_error *err)
{
	KES_TRY(kes_log_boot_read(&reading->boot, &reading->scanner, end, err));
	struct kes_log_scanner ahead = reading->scanner;
	kes_log_kernel_begin(&reading->kernel);
	for (struct kes_log_item item; kes_log_scanner_next(&ahead, *end, &item);)
		if (!kes_log_is_user_frame(&item) && item.role != KES_LOG_MAPPING)
			KES_TRY(kes_log_kernel_learn(&reading->kernel, &item, err));
	kes_log_kernel_conclude(&reading->kernel);
	return 0;
}

static void name_function(const struct kes_location *location, struct kes_buf *out)
{
	out->size = 0;
	kes_buf_printf(out, "%.*s+0x%" PRIx64, KES_STR_ARG(location->name), location->offset);
	if (location->module.size)
		kes_buf_printf(out, " [%.*s]", KES_STR_ARG(location->module));
}

int kes_oops_read(struct kes_capture *capture, struct kes_str text, uint64_t session_ns,
		  void (*take)(void *context, const struct kes_oops_frame *frame), void *context,
		  struct kes_error *err)
{
	KES_AUTO(reading)
	struct reading reading = {
		.subject = { .kind = KES_SUBJECT_KERNEL, .capture = capture, .time_ns = session_ns },
		.kernel = { .subject = &reading.subject, .boot = &reading.boot }
	};
	kes_log_scanner_begin(&reading.scanner, text);
	size_t end;
	KES_TRY(study(&reading, &end, err));
	struct kes_log_backtrace trace = { .subject = &reading.subject,
					   .version =
						   kes_log_kernel_version(&reading.subject, &reading.boot) };
	bool has_place = false;
	for (struct kes_log_item item; kes_log_scanner_next(&reading.scanner, end, &item);) {
		if (!kes_log_is_place(&item))
			kes_log_backtrace_note(&trace, &item);
		if (!kes_log_is_place(&item) || kes_log_is_user_frame(&item))
			continue;
		const struct kes_log_site site = kes_log_kernel_find(&reading.kernel, &item);
		struct kes_place place;
		kes_log_backtrace_place(&trace, &item, &site, &place);
		const bool is_origin =
			!has_place && (item.role == KES_LOG_PC || item.role == KES_LOG_WARNING);
		if ((!is_origin && item.role != KES_LOG_FRAME) || item.is_guess || !item.location.name.size)
			continue;
		name_function(&item.location, &reading.function);
		// Some backtraces start with the place itself.
		const bool is_repeat =
			kes_str_equal(kes_buf_str(&reading.function), kes_buf_str(&reading.last_function));
		reading.last_function.size = 0;
		if (is_origin)
			name_function(&item.location, &reading.last_function);
		has_place = true;
		if (!is_repeat)
			take(context, &(struct kes_oops_frame){ kes_buf_str(&reading.function), &place });
	}
	return kes_buf_check(&reading.function, err);
}
