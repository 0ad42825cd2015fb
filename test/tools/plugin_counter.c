/* The source `counter`: the events test/count, numbered from 0, with no kernel involved. */
#include "support/packets.h"
#include "support/pages.h"

enum {
	PER_PAGE = 200,
	PAGES_PER_FLUSH = 20
};

struct counter {
	const struct kes_host *host;
	uint64_t total;
	uint32_t next;
};

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	struct counter *counter = *context = calloc(1, sizeof(*counter));
	if (!counter || setup->option_count != 1 ||
	    !kes_str_to_u64(kes_str_of(setup->options[0].value), 10, &counter->total))
		return kes_fail(err, -EINVAL, "it takes one option, a count");
	counter->host = setup->host;
	return 0;
}

static int send_state(void *context, struct kes_error *err)
{
	(void)err;
	const struct kes_host *host = ((const struct counter *)context)->host;
	const struct kes_state_label label = { .size = sizeof(label), .flags = KES_STATE_ESSENTIAL };
	KES_AUTO(buf) struct kes_buf header_page = { 0 }, packet = { 0 };
	kes_test_header_page((struct kes_abi){ 8, false }, 4096, &header_page);
	kes_test_packet_buffer(kes_buf_str(&header_page), false, &packet);
	KES_TRY(host->write_state(host, &label, packet.data, packet.size));
	kes_test_packet_format("test", kes_str_of(kes_test_format), &packet);
	return host->write_state(host, &label, packet.data, packet.size);
}

static int write_pages(struct counter *counter, uint64_t pages)
{
	const struct kes_host *host = counter->host;
	KES_AUTO(test_page) struct kes_test_page page = { .abi = { 8, false } };
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	for (; pages && counter->next < counter->total; pages--) {
		const uint64_t now_ns = host->now_ns(host);
		kes_test_page_begin(&page, now_ns);
		for (uint32_t i = 0; i < PER_PAGE && counter->next < counter->total; i++)
			kes_test_page_count(&page, 0, 1, counter->next++);
		kes_test_page_end(&page, 0);
		kes_test_packet_page(0, kes_buf_str(&page.bytes), &packet);
		KES_TRY(host->write_data(host, now_ns, now_ns, packet.data, packet.size));
	}
	return 0;
}

static int flush(void *context, struct kes_error *err)
{
	(void)err;
	return write_pages(context, PAGES_PER_FLUSH);
}

static int stop(void *context, struct kes_error *err)
{
	(void)err;
	return write_pages(context, UINT64_MAX);
}

static const struct kes_source source = { .size = sizeof(source),
					  .flags = KES_SOURCE_HAS_DATA,
					  .name = "counter",
					  .prepare = prepare,
					  .send_state = send_state,
					  .flush = flush,
					  .stop = stop,
					  .release = free };
static const struct kes_source *const sources[] = { &source };

KES_PLUGIN(sources);
