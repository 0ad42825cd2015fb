/*
 * Usage: replay_top CAPTURE
 *
 * Feeds a capture's frames to what `top` runs for a terminal, as fast as that takes them. For each second of
 * the capture it prints the CPU time used so far in microseconds, with that of the snapshots, and its own
 * memory in KiB.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "analysis/live/intervals.h"
#include "base/clock.h"
#include "cli/top/pages.h"

static int write_pages(void *context, struct kes_summary *summary, int fd, struct kes_error *err)
{
	(void)context;
	return kes_pages_write(summary, 10, fd, err);
}

static int64_t cpu_us(const struct rusage *usage)
{
	return (int64_t)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000 +
	       usage->ru_utime.tv_usec + usage->ru_stime.tv_usec;
}

static int print_usage(void *context, struct kes_str last, struct kes_str all, struct kes_error *err)
{
	(void)context, (void)last;
	struct rusage own, snapshots;
	getrusage(RUSAGE_SELF, &own);
	getrusage(RUSAGE_CHILDREN, &snapshots);
	printf("%" PRId64 " %ld\n", cpu_us(&own) + cpu_us(&snapshots), own.ru_maxrss);
	return kes_str_find(all, "Tasks by CPU time", NULL) ? 0
							    : kes_fail(err, -ENOENT, "a screen has no tasks");
}

static int feed(FILE *file, struct kes_reader *reader, struct kes_intervals *intervals, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf body = { 0 };
	uint8_t header[KES_FRAME_HEADER_SIZE];
	struct kes_frame frame;
	while (fread(header, sizeof(header), 1, file) == 1 && kes_frame_header_parse(header, &frame)) {
		uint8_t *bytes = kes_buf_reserve(&body, frame.body_size + 1);
		if (!bytes || fread(bytes, 1, frame.body_size, file) != frame.body_size)
			return kes_fail(err, -EIO, "a frame is cut short");
		frame.body = bytes;
		KES_TRY(kes_reader_feed(reader, &frame, err));
		KES_TRY(kes_intervals_advance(intervals, err));
	}
	return 0;
}

static int replay(FILE *file, struct kes_error *err)
{
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_AUTO(intervals) struct kes_intervals *intervals = NULL;
	const struct kes_intervals_options options = { .interval_ns = KES_NS_PER_S,
						       .top = KES_PAGE_ROWS,
						       .wants_last = true,
						       .wants_all = true,
						       .write = write_pages,
						       .on_summaries = print_usage };
	KES_TRY(kes_capture_new(&capture, err));
	KES_TRY(kes_timeline_open_reader(capture, &KES_FILTER_INIT, KES_READER_OPTIONS_INIT, &reader, err));
	KES_TRY(kes_intervals_new(reader, &options, &intervals, err));
	return feed(file, reader, intervals, err);
}

int main(int argc, char **argv)
{
	struct kes_error err = { .text = "usage: replay_top CAPTURE" };
	FILE *file = argc == 2 ? fopen(argv[1], "rbe") : NULL;
	const bool has_failed =
		!file || fseek(file, KES_CAPTURE_HEADER_SIZE, SEEK_SET) < 0 || replay(file, &err) < 0;
	if (file)
		fclose(file);
	if (has_failed)
		fprintf(stderr, "replay_top: %s\n", err.text);
	return has_failed;
}
