#include "fake_host.h"

#include <inttypes.h>

#include "base/clock.h"

static struct kes_fake_host *fake_of(const struct kes_host *host)
{
	return (struct kes_fake_host *)host;
}

static uint64_t now_ns(const struct kes_host *host)
{
	return fake_of(host)->now_ns;
}

uint64_t kes_fake_boot_clock(const struct kes_host *host)
{
	(void)host;
	return kes_clock_ns(CLOCK_BOOTTIME);
}

static int write_state(const struct kes_host *host, const struct kes_state_label *label, const uint8_t *bytes,
		       size_t size)
{
	const struct kes_fake_packet kept = { kestrace__packet__unpack(NULL, size, bytes), .label = *label };
	return kept.packet && KES_VEC_PUSH(&fake_of(host)->state, kept) ? 0 : -EBADMSG;
}

static int write_data(const struct kes_host *host, uint64_t first_ns, uint64_t last_ns, const uint8_t *bytes,
		      size_t size)
{
	const struct kes_fake_packet kept = { kestrace__packet__unpack(NULL, size, bytes),
					      .first_ns = first_ns, .last_ns = last_ns };
	return kept.packet && KES_VEC_PUSH(&fake_of(host)->data, kept) ? 0 : -EBADMSG;
}

static void watermark(const struct kes_host *host, uint64_t time_ns)
{
	fake_of(host)->watermark_ns = time_ns;
}

static int watch(const struct kes_host *host, int fd, kes_callback callback)
{
	(void)host, (void)fd, (void)callback;
	return 0;
}

static int set_timer(const struct kes_host *host, uint32_t delay_ms, kes_callback callback)
{
	fake_of(host)->timer = callback;
	fake_of(host)->timer_delay_ms = delay_ms;
	return 0;
}

static void warn(const struct kes_host *host, const char *text)
{
	kes_buf_printf(&fake_of(host)->warnings, "%s\n", text);
}

static int undo_note(const struct kes_host *host, enum kes_undo_kind kind, const char *path, const char *text)
{
	if (kind == KES_UNDO_RMDIR)
		kes_buf_printf(&fake_of(host)->undo_steps, "rmdir %s\n", path);
	else
		kes_buf_printf(&fake_of(host)->undo_steps, "%s %s %s\n",
			       kind == KES_UNDO_WRITE ? "write" : "append", path, text);
	return 0;
}

static int counter(const struct kes_host *host, const char *track, const char *unit, uint64_t time_ns,
		   double value)
{
	(void)time_ns;
	kes_buf_printf(&fake_of(host)->counters, "%s %.15g %s\n", track, value, unit);
	return 0;
}

static void trigger(const struct kes_host *host, uint64_t time_ns, const char *cause)
{
	kes_buf_printf(&fake_of(host)->triggers, "%" PRIu64 " %s\n", time_ns, cause);
}

static bool is_held_back(const struct kes_host *host)
{
	return fake_of(host)->is_held_back;
}

static void want_frame_rules(const struct kes_host *host, const uint8_t *request, size_t size)
{
	Kestrace__FrameRulesWanted *wanted = kestrace__frame_rules_wanted__unpack(NULL, size, request);
	if (!wanted || !KES_VEC_PUSH(&fake_of(host)->wanted_rules, wanted))
		abort();
}

static void set_idle(const struct kes_host *host __attribute__((unused)),
		     bool is_idle __attribute__((unused)))
{
}

static bool is_ring(const struct kes_host *host __attribute__((unused)))
{
	return false;
}

struct kes_fake_host kes_fake_host(void)
{
	return (struct kes_fake_host){ .host = { .size = sizeof(struct kes_host),
						 .now_ns = now_ns,
						 .write_state = write_state,
						 .write_data = write_data,
						 .write_plain_data = write_data,
						 .watermark = watermark,
						 .watch = watch,
						 .set_timer = set_timer,
						 .warn = warn,
						 .undo_note = undo_note,
						 .is_held_back = is_held_back,
						 .want_frame_rules = want_frame_rules,
						 .set_idle = set_idle,
						 .is_ring = is_ring,
						 .counter = counter,
						 .trigger = trigger } };
}

void kes_auto_fake_host(struct kes_fake_host *fake)
{
	for (size_t i = 0; i < fake->state.count; i++)
		kes_auto_message(&fake->state.at[i].packet);
	for (size_t i = 0; i < fake->data.count; i++)
		kes_auto_message(&fake->data.at[i].packet);
	for (size_t i = 0; i < fake->wanted_rules.count; i++)
		kes_auto_message(&fake->wanted_rules.at[i]);
	KES_VEC_FREE(&fake->wanted_rules);
	KES_VEC_FREE(&fake->state);
	KES_VEC_FREE(&fake->data);
	kes_buf_free(&fake->warnings);
	kes_buf_free(&fake->undo_steps);
	kes_buf_free(&fake->counters);
	kes_buf_free(&fake->triggers);
}
