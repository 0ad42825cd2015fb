#include "ftrace/boot/boot_arguments.h"

/* The kernel takes - and _ in a name for the same, and drops quotes. */
static bool has_name(struct kes_str *word, const char *name)
{
	kes_str_eat(word, "\"");
	const struct kes_str given = kes_str_cut(word, '=');
	kes_str_eat(word, "\"");
	word->size -= kes_str_ends(*word, "\"");
	for (size_t i = 0; i < given.size; i++)
		if (!name[i] || (given.at[i] == '-' ? '_' : given.at[i]) != name[i])
			return false;
	return !name[given.size];
}

/* The last one counts. What follows "--" is for init. */
static struct kes_str value_of(struct kes_str line, const char *name)
{
	struct kes_str value = kes_str_of("");
	for (struct kes_str word; (word = kes_str_word(&line)).size && !kes_str_is(word, "--");)
		if (has_name(&word, name))
			value = word;
	return value;
}

bool kes_boot_arguments_trace(struct kes_str command_line)
{
	return value_of(command_line, "trace_event").size || value_of(command_line, "ftrace").size ||
	       value_of(command_line, "kprobe_event").size;
}

static bool part_matches(struct kes_str pattern, struct kes_str part)
{
	return !pattern.size || kes_str_is(pattern, "*") || kes_str_equal(pattern, part);
}

/* An entry is NAME, GROUP or GROUP:NAME, and may end in :mod:MODULE. */
static bool entry_matches(struct kes_str entry, struct kes_str group, struct kes_str name)
{
	const bool has_group = kes_str_find(entry, ":", NULL);
	const struct kes_str first = kes_str_cut(&entry, ':'), second = kes_str_cut(&entry, ':');
	if (has_group && !kes_str_is(second, "mod"))
		return part_matches(first, group) && part_matches(second, name);
	return (first.size || has_group) && (part_matches(first, group) || kes_str_equal(first, name));
}

/* A definition is such as "p:GROUP/NAME,FUNCTION". Without a group, it is in "kprobes". */
static bool defines_group(struct kes_str definitions, struct kes_str group)
{
	while (definitions.size) {
		struct kes_str definition = kes_str_cut(&definitions, ';');
		struct kes_str head = kes_str_cut(&definition, ',');
		kes_str_cut(&head, ':');
		if (kes_str_equal(group, kes_str_find(head, "/", NULL) ? kes_str_cut(&head, '/')
								       : kes_str_of("kprobes")))
			return true;
	}
	return false;
}

bool kes_boot_arguments_enable(struct kes_str command_line, const char *event)
{
	struct kes_str name = kes_str_of(event);
	const struct kes_str group = kes_str_cut(&name, '/');
	for (struct kes_str rest = value_of(command_line, "trace_event"); rest.size;)
		if (entry_matches(kes_str_cut(&rest, ','), group, name))
			return true;
	return defines_group(value_of(command_line, "kprobe_event"), group);
}

bool kes_boot_arguments_start_tracer(struct kes_str command_line, const char *name)
{
	return kes_str_is(value_of(command_line, "ftrace"), name);
}
