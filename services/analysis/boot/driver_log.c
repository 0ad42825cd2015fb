#include "analysis/boot/driver_log.h"

enum {
	NUMBER_MAX = 4095
};

/* Takes what comes before @words, and moves past them. */
static bool cut_at(struct kes_str *rest, const char *words, struct kes_str *before)
{
	struct kes_str after;
	if (!kes_str_find(*rest, words, &after))
		return false;
	*before = (struct kes_str){ rest->at, rest->size - after.size - strlen(words) };
	*rest = after;
	return true;
}

static bool parse_number(struct kes_str text, int32_t *out)
{
	const bool is_negative = kes_str_eat(&text, "-");
	uint64_t value;
	if (!kes_str_to_u64(text, 10, &value) || value > NUMBER_MAX)
		return false;
	*out = is_negative ? -(int32_t)value : (int32_t)value;
	return true;
}

/* "probe of DEVICE[ with driver DRIVER] returned N after N usecs" */
static bool parse_end(struct kes_str rest, struct kes_driver_line *out)
{
	struct kes_str names, result, time;
	uint64_t us;
	if (!kes_str_eat(&rest, "probe of ") || !cut_at(&rest, " returned ", &names) ||
	    !cut_at(&rest, " after ", &result) || !cut_at(&rest, " usecs", &time) ||
	    !parse_number(result, &out->number) || !kes_str_to_u64(time, 10, &us) || us > UINT64_MAX / 1000)
		return false;
	if (cut_at(&names, " with driver ", &out->device))
		out->driver = names;
	else
		out->device = names;
	out->ns = us * 1000;
	return true;
}

/* "BUS DEVICE: " or "DRIVER DEVICE: " begins a line about a device. A driver's name may have blanks. */
static struct kes_str device_of_prefix(struct kes_str message)
{
	struct kes_str prefix = kes_str_of("");
	cut_at(&message, ": ", &prefix);
	while (kes_str_find(prefix, " ", &prefix))
		;
	return prefix;
}

/* "...: matched device DEVICE with driver DRIVER"; in later kernels the device is in the prefix. */
static bool parse_begin(struct kes_str message, struct kes_driver_line *out)
{
	struct kes_str rest;
	if (!kes_str_find(message, "driver_probe_device: matched device", &rest) ||
	    !cut_at(&rest, " with driver ", &out->device))
		return false;
	out->device = out->device.size ? kes_str_trim(out->device) : device_of_prefix(message);
	out->driver = rest;
	return true;
}

/* "DRIVER: probe of DEVICE WORDS N", or in later kernels "PREFIX: probe with driver DRIVER WORDS N". */
static bool parse_error(struct kes_str message, struct kes_driver_line *out)
{
	struct kes_str rest = message, head;
	if (!(cut_at(&rest, " failed with error ", &head) || cut_at(&rest, " rejects match ", &head)) ||
	    !parse_number(rest, &out->number))
		return false;
	if (cut_at(&head, ": probe of ", &out->driver)) {
		out->device = head;
		return true;
	}
	out->device = device_of_prefix(message);
	return kes_str_find(head, ": probe with driver ", &out->driver);
}

struct kes_driver_line kes_driver_line_parse(struct kes_str message)
{
	struct kes_driver_line line = { .device = kes_str_of(""), .driver = kes_str_of("") };
	if (!kes_str_find(message, "probe", NULL))
		return line;
	if (parse_end(message, &line)) {
		line.kind = KES_DRIVER_LINE_END;
	} else if (parse_begin(message, &line)) {
		line.kind = KES_DRIVER_LINE_BEGIN;
	} else if (parse_error(message, &line)) {
		line.kind = KES_DRIVER_LINE_ERROR;
	} else if (kes_str_ends(message, " requests probe deferral") &&
		   kes_str_find(message, ": Driver ", NULL)) {
		line.kind = KES_DRIVER_LINE_DEFERRAL;
		line.device = device_of_prefix(message);
	}
	return line;
}
