#include "ftrace/events/agent_filters.h"

#include "base/clock.h"
#include "ftrace/ssh_servers.h"

enum {
	// The kernel takes some milliseconds to replace a filter, and no buffer is drained meanwhile.
	TURN_MS = 10,
	// Each session that runs at the same time has a server, and perhaps a sudo.
	SERVERS_MAX = 256,
};

struct written_filter {
	const struct kes_ftrace_buffer *instance;
	char *event, *own;
	bool is_for_stacks;
};

struct kes_agent_filters {
	const struct kes_ftrace *ftrace;
	struct kes_ssh_servers servers;
	KES_VEC(struct written_filter) written;
	size_t outdated;  // how many of the last of those
	uint32_t packets_sent;
};

int kes_agent_filters_new(const struct kes_ftrace *ftrace, struct kes_agent_filters **out,
			  struct kes_error *err)
{
	*out = NULL;
	if (ftrace->config->record_agent || !kes_process_serves_stdio("/proc", "self") ||
	    !kes_abilities_have(ftrace->abilities, KES_ABILITY_ROOT_PID_NAMESPACE))
		return 0;
	if (!(*out = malloc(sizeof(**out))))
		return kes_fail_memory(err);
	**out = (struct kes_agent_filters){ .ftrace = ftrace,
					    .servers = { .proc = "/proc", .config = ftrace->config } };
	kes_ssh_servers_update(&(*out)->servers);
	return 0;
}

static void drop_last(struct kes_agent_filters *filters)
{
	const struct written_filter *last = &filters->written.at[--filters->written.count];
	free(last->event);
	free(last->own);
}

void kes_agent_filters_free(struct kes_agent_filters *filters)
{
	while (filters->written.count)
		drop_last(filters);
	KES_VEC_FREE(&filters->written);
	kes_buf_free(&filters->servers.pids);
	free(filters);
}

struct kes_str kes_agent_filters_servers(const struct kes_agent_filters *filters)
{
	return filters ? kes_buf_str(&filters->servers.pids) : kes_str_of("");
}

static bool is_last(const struct kes_agent_filters *filters, const struct kes_ftrace_buffer *instance,
		    const char *event, bool is_for_stacks)
{
	if (!filters->written.count)
		return false;
	const struct written_filter *last = &filters->written.at[filters->written.count - 1];
	return last->instance == instance && last->is_for_stacks == is_for_stacks &&
	       strcmp(last->event, event) == 0;
}

int kes_agent_filters_note(struct kes_agent_filters *filters, const struct kes_ftrace_buffer *instance,
			   const struct kes_filter_parts *parts, bool is_for_stacks, struct kes_error *err)
{
	if (!filters || !parts->hides_agent)
		return 0;
	// A trigger's filters are tried one by one before their union is written.
	if (is_last(filters, instance, parts->event, is_for_stacks))
		drop_last(filters);
	const struct written_filter written = {
		instance, strdup(parts->event),
		strndup(parts->own.size ? parts->own.at : "", parts->own.size), is_for_stacks
	};
	if (written.event && written.own && KES_VEC_PUSH(&filters->written, written))
		return 0;
	free(written.event);
	free(written.own);
	return kes_fail_memory(err);
}

/* A failure is ignored: the event may have gone with its module. */
static void write_again(const struct kes_agent_filters *filters, const struct written_filter *written)
{
	const struct kes_filter_parts parts = { .event = written->event,
						.own = kes_str_of(written->own),
						.hides_agent = true,
						.ssh_servers = kes_agent_filters_servers(filters) };
	struct kes_error ignored;
	if (!written->is_for_stacks)
		kes_filter_file_set(filters->ftrace, written->instance, &parts, &ignored);
	else if (kes_filter_file_remove_stacks(written->instance, written->event))
		kes_filter_file_add_stacks(filters->ftrace, written->instance, &parts, &ignored);
}

int kes_agent_filters_tell_host(const struct kes_ftrace *ftrace, struct kes_error *err)
{
	struct kes_agent_filters *filters = ftrace->agent_filters;
	uint32_t pids[SERVERS_MAX];
	Kestrace__FtraceAgent agent = KESTRACE__FTRACE_AGENT__INIT;
	agent.servers = pids;
	uint64_t pid;
	for (struct kes_str rest = kes_agent_filters_servers(filters);
	     agent.n_servers < KES_COUNT(pids) && kes_str_to_u64(kes_str_word(&rest), 10, &pid);)
		pids[agent.n_servers++] = (uint32_t)pid;
	const struct kes_state_label label = { .flags = KES_STATE_ESSENTIAL,
					       .key = KES_KEY_AGENT,
					       .generation = filters ? filters->packets_sent++ : 0,
					       .time_ns = ftrace->host->now_ns(ftrace->host) };
	return kes_emit_state(ftrace->host, label, KES_PACKET(FTRACE_AGENT, ftrace_agent, &agent), err);
}

int kes_agent_filters_update(struct kes_agent_filters *filters, struct kes_error *err)
{
	if (!filters)
		return 0;
	if (kes_ssh_servers_update(&filters->servers)) {
		filters->outdated = filters->written.count;
		if (filters->packets_sent)
			KES_TRY(kes_agent_filters_tell_host(filters->ftrace, err));
	}
	for (const uint64_t deadline_ms = kes_now_ms() + TURN_MS;
	     filters->outdated && kes_now_ms() < deadline_ms;)
		write_again(filters, &filters->written.at[filters->written.count - filters->outdated--]);
	return filters->outdated > 0;
}
