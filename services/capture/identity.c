/* Databases keep these hashes, so what goes into them must not change. */
#include "capture/identity.h"

#include "base/file.h"

enum {
	CHUNK_SIZE = 64 << 10,
};

static void add_text(struct kes_buf *out, const char *text)
{
	kes_buf_add_varint(out, kes_str_of(text).size);
	kes_buf_add_str(out, kes_str_of(text));
}

/* A session's id alone is too short, and boards without a real-time clock all start at the same date. */
static void add_session(struct kes_buf *out, const struct kes_facts *facts)
{
	const Kestrace__Device *device = kes_facts_device(facts);
	add_text(out, device ? device->hostname : NULL);
	add_text(out, device ? device->boot_id : NULL);
	// Each `recover` of one boot is a new session.
	if (facts->last_boot.is_recovered) {
		kes_buf_add_varint(out, facts->last_boot.whole_since_ns);
		kes_buf_add_varint(out, facts->last_boot.end_ns);
		return;
	}
	add_text(out, facts->session->id);
	kes_buf_add_varint(out, facts->session->clocks->session_ns);
	kes_buf_add_varint(out, facts->session->clocks->realtime_ns);
	kes_buf_add_varint(out, facts->excerpt.earlier_bytes);
}

static void add_filter(struct kes_buf *out, const struct kes_filter *filter)
{
	kes_buf_add_varint(out, filter->from);
	kes_buf_add_varint(out, filter->to);
	kes_buf_add_varint(out, filter->pids.count);
	for (size_t i = 0; i < filter->pids.count; i++)
		kes_buf_add_varint(out, filter->pids.at[i]);
	kes_buf_add_varint(out, filter->comms.count);
	for (size_t i = 0; i < filter->comms.count; i++)
		add_text(out, filter->comms.at[i]);
	for (uint32_t cpu = 0; filter->has_cpus && cpu < KES_CPUS_MAX; cpu++)
		if (kes_cpu_list_has(&filter->cpus, cpu))
			kes_buf_add_varint(out, cpu);
}

static int hash_file(int fd, uint64_t *hash, struct kes_error *err)
{
	uint8_t chunk[CHUNK_SIZE];
	for (uint64_t offset = 0;; offset += sizeof(chunk)) {
		const int64_t got = kes_fd_read_at(fd, offset, chunk, sizeof(chunk));
		if (got < 0)
			return kes_fail(err, (int)got, "read it again: %s", strerror((int)-got));
		*hash = kes_hash_more(*hash, kes_str_bytes(chunk, (size_t)got));
		if ((size_t)got < sizeof(chunk))
			return 0;
	}
}

int kes_capture_identity(const struct kes_capture *capture, const struct kes_filter *filter, uint64_t *out,
			 struct kes_error *err)
{
	const struct kes_facts *facts = kes_capture_facts(capture);
	const bool has_session = facts->session && (facts->session->clocks || facts->last_boot.is_recovered);
	KES_AUTO(buf) struct kes_buf parts = { 0 };
	add_filter(&parts, filter);
	if (has_session)
		add_session(&parts, facts);
	KES_TRY(kes_buf_check(&parts, err));
	*out = kes_hash(kes_buf_str(&parts));
	return has_session ? 0 : hash_file(kes_capture_storage(capture).fd, out, err);
}
