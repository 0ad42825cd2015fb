#include "ftrace/ssh_servers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"
#include "common/threads.h"
#include "common/tracefs_text.h"
#include "kernel/proc_text.h"

enum {
	ANCESTORS_MAX = 8,
	// With more new pids than this, listing the processes is quicker than trying each.
	TRIED_PIDS_MAX = 256,
	FILE_MAX = 64 << 10,
};

static struct kes_str read_file(const char *proc, const char *pid, const char *file, struct kes_buf *text)
{
	char path[256];
	snprintf(path, sizeof(path), "%s/%s/%s", proc, pid, file);
	return kes_file_read(path, FILE_MAX, text, &(struct kes_error){ 0 }) < 0 ? kes_str_of("")
										 : kes_buf_str(text);
}

/* False if it has ended. */
static bool read_process(const char *proc, uint64_t pid, struct kes_process_stat *out)
{
	char number[24];
	snprintf(number, sizeof(number), "%" PRIu64, pid);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	return read_file(proc, number, "stat", &text).size &&
	       kes_process_stat_parse(kes_buf_text(&text), out) && out->state != 'Z';
}

bool kes_process_serves_stdio(const char *proc, const char *pid)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	for (struct kes_str rest = read_file(proc, pid, "cmdline", &text); rest.size;)
		if (kes_str_is(kes_str_cut(&rest, '\0'), "--stdio"))
			return true;
	return false;
}

static bool is_server(const char *name)
{
	return kes_tracefs_text_has_word(kes_str_of("sshd sshd-session dropbear"), name);
}

static bool is_carrier(const struct kes_ssh_servers *servers, uint64_t pid, const char *name)
{
	const Kestrace__FtraceConfig *config = servers->config;
	for (size_t i = 0; i < config->n_pids; i++)
		if (config->pids[i] == pid)
			return false;
	return (is_server(name) || strcmp(name, "sudo") == 0) &&
	       !kes_comm_matches_any(name, config->comms, config->n_comms);
}

static void add_pid(struct kes_buf *pids, uint64_t pid)
{
	char number[24];
	snprintf(number, sizeof(number), "%" PRIu64, pid);
	if (!kes_tracefs_text_has_word(kes_buf_str(pids), number))
		kes_buf_printf(pids, "%s ", number);
}

/* A kestrace among the ancestors was started from a login, and records its own machine. */
static void add_carriers_of(const struct kes_ssh_servers *servers, uint64_t pid, struct kes_buf *pids)
{
	char number[24];
	snprintf(number, sizeof(number), "%" PRIu64, pid);
	struct kes_process_stat process;
	if (!read_process(servers->proc, pid, &process) || strcmp(process.name, KES_AGENT_COMM) != 0 ||
	    !kes_process_serves_stdio(servers->proc, number))
		return;
	uint64_t carriers[ANCESTORS_MAX];
	size_t count = 0;
	for (size_t depth = 0; !is_server(process.name); depth++) {
		pid = process.parent;
		if (depth == ANCESTORS_MAX || !read_process(servers->proc, pid, &process) ||
		    strcmp(process.name, "kestrace") == 0)
			return;
		if (is_carrier(servers, pid, process.name))
			carriers[count++] = pid;
	}
	for (size_t i = 0; i < count; i++)
		add_pid(pids, carriers[i]);
}

/* A process that is yet to call exec is not missed: `kestraced --stdio` forks for each connection. */
static void add_new(struct kes_ssh_servers *servers, struct kes_buf *pids)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_str load = read_file(servers->proc, ".", "loadavg", &text), last = { 0 };
	for (size_t i = 0; i < 5; i++)
		last = kes_str_word(&load);
	uint64_t pid = servers->newest_pid;
	kes_str_to_u64(last, 10, &servers->newest_pid);
	if (pid && servers->newest_pid - pid <= TRIED_PIDS_MAX) {
		while (pid < servers->newest_pid)
			add_carriers_of(servers, ++pid, pids);
		return;
	}
	KES_AUTO(strings) struct kes_strings names = { 0 };
	kes_dir_list(AT_FDCWD, servers->proc, KES_DIR_ALL, &names, &(struct kes_error){ 0 });
	for (size_t i = 0; i < names.count; i++)
		if (kes_str_to_u64(kes_str_of(names.at[i]), 10, &pid))
			add_carriers_of(servers, pid, pids);
}

bool kes_ssh_servers_update(struct kes_ssh_servers *servers)
{
	KES_AUTO(buf) struct kes_buf before = servers->pids;
	servers->pids = (struct kes_buf){ 0 };
	struct kes_process_stat process;
	uint64_t pid;
	for (struct kes_str rest = kes_buf_str(&before); kes_str_to_u64(kes_str_word(&rest), 10, &pid);)
		if (read_process(servers->proc, pid, &process) && is_carrier(servers, pid, process.name))
			add_pid(&servers->pids, pid);
	add_new(servers, &servers->pids);
	return !kes_str_equal(kes_buf_str(&before), kes_buf_str(&servers->pids));
}
