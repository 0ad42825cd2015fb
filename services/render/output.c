#include "render/output.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"

int kes_output_flush(struct kes_output *output, struct kes_error *err)
{
	KES_TRY(kes_buf_check(&output->text, err));
	errno = -kes_fd_write_all(output->fd, output->text.data, output->text.size);
	output->text.size = 0;
	return errno ? kes_fail_errno(err, "write the output") : 0;
}

int kes_output_spill(struct kes_output *output, struct kes_error *err)
{
	return output->text.size >= KES_OUTPUT_BATCH ? kes_output_flush(output, err) : 0;
}

/*
 * The descriptor is shared with other programs, so it stays blocking. A pipe that polls as ready takes
 * PIPE_BUF bytes.
 */
int kes_output_offer(struct kes_output *output, struct kes_error *err)
{
	KES_TRY(kes_buf_check(&output->text, err));
	size_t done = 0;
	for (struct pollfd ready = { .fd = output->fd, .events = POLLOUT };
	     done < output->text.size && poll(&ready, 1, 0) > 0;) {
		const size_t size = KES_MIN(output->text.size - done, (size_t)PIPE_BUF);
		errno = -kes_fd_write_all(output->fd, output->text.data + done, size);
		if (errno)
			return kes_fail_errno(err, "write the output");
		done += size;
	}
	kes_buf_consume(&output->text, done);
	return 0;
}

void kes_add_moment(struct kes_buf *out, uint64_t time)
{
	const uint64_t us = time / 1000 + (time % 1000 >= 500);
	kes_buf_printf(out, "%" PRIu64 ".%06" PRIu64, us / 1000000, us % 1000000);
}

void kes_add_real(struct kes_buf *out, double value)
{
	// Most counters are whole numbers, and this is ten times as quick.
	if (value >= 1 && value < 1e15 && value == (double)(uint64_t)value) {
		kes_buf_add_decimal(out, (uint64_t)value, 1, ' ');
		return;
	}
	char text[32];
	snprintf(text, sizeof(text), "%.15g", value);
	if (strtod(text, NULL) != value)
		snprintf(text, sizeof(text), "%.17g", value);
	kes_buf_add_text(out, text);
}

void kes_end_line(struct kes_buf *out)
{
	while (out->size && out->data[out->size - 1] == ' ')
		out->size--;
	kes_buf_add_char(out, '\n');
}
