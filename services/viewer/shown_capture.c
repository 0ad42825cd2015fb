#include "viewer/shown_capture.h"

#include "base/thread.h"
#include "input/input.h"
#include "render/export/job.h"

/* The index keeps a failure, for the page to show. */
static void *build_index(void *context)
{
	struct kes_shown_capture *shown = context;
	struct kes_error err;
	for (bool has_more = true; has_more && !shown->is_stopped;) {
		has_more = kes_index_advance(shown->index, &err) > 0;
		if (kes_viewed_file_check(&shown->file, &err) < 0)
			kes_index_fail(shown->index, &err);
	}
	return NULL;
}

int kes_shown_capture_open(struct kes_shown_capture *shown, struct kes_error *err)
{
	KES_TRY(kes_viewed_file_hold(&shown->file, err));
	KES_TRY(kes_viewed_file_open(&shown->file, true, &shown->capture, err));
	if (kes_export_check_times(shown->capture, err) < 0 ||
	    kes_capture_check_from(shown->capture, shown->file.filter.from, err) < 0 ||
	    kes_timeline_open_reader(shown->capture, &shown->file.filter, KES_READER_OPTIONS_INIT,
				     &shown->reader, err) < 0 ||
	    kes_index_new(shown->reader, &shown->file.filter, &shown->index, err) < 0)
		return kes_wrap(err, "%s", kes_input_name(shown->file.path));
	return 0;
}

int kes_shown_capture_start(struct kes_shown_capture *shown, struct kes_error *err)
{
	KES_TRY(kes_thread_start(&shown->thread, build_index, shown, err));
	shown->has_thread = true;
	return 0;
}

void kes_shown_capture_close(struct kes_shown_capture *shown)
{
	shown->is_stopped = true;
	if (shown->has_thread)
		pthread_join(shown->thread, NULL);
	if (shown->capture)
		kes_auto_index(&shown->index);
	kes_auto_reader(&shown->reader);
	KES_VEC_FREE(&shown->placement.pairs);
	kes_auto_capture(&shown->capture);
	kes_close(&shown->file.fd);
}
