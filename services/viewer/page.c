#include "viewer/page.h"

#include <stdio.h>
#include <sys/random.h>

#include "base/scope.h"
#include "render/json.h"
#include "web_files.h"

static void add_base64(struct kes_buf *out, struct kes_str bytes)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (; bytes.size; bytes = kes_str_skip(bytes, KES_MIN(bytes.size, 3u))) {
		uint32_t bits = 0;
		for (size_t i = 0; i < 3; i++)
			bits = bits << 8 | (i < bytes.size ? (uint8_t)bytes.at[i] : 0u);
		for (size_t i = 0; i < 4; i++)
			kes_buf_add_char(out,
					 (char)(i <= bytes.size ? digits[bits >> (18 - 6 * i) & 63] : '='));
	}
}

static void add_files(struct kes_buf *out, const char *ending)
{
	for (size_t i = 0; kes_web_files[i].path; i++)
		if (kes_str_ends(kes_str_of(kes_web_files[i].path), ending))
			kes_buf_add_text(out, (const char *)kes_web_files[i].text);
}

/* Each module is an address that holds its own text, so one file has them all, with no bundler. */
static void add_import_map(struct kes_buf *out)
{
	KES_AUTO(buf) struct kes_buf name = { 0 };
	KES_AUTO(buf) struct kes_buf module = { 0 };
	KES_AUTO(buf) struct kes_buf address = { 0 };
	struct kes_json json = { .out = out };
	kes_json_begin_object(&json, NULL);
	kes_json_begin_object(&json, "imports");
	for (size_t i = 0; kes_web_files[i].path; i++) {
		const char *path = kes_web_files[i].path;
		if (!kes_str_ends(kes_str_of(path), ".js"))
			continue;
		name.size = module.size = address.size = 0;
		kes_buf_printf(&name, "kestrace/%s", path);
		kes_buf_printf(&module, "%s//# sourceURL=%s\n", (const char *)kes_web_files[i].text, path);
		kes_buf_add_text(&address, "data:text/javascript;base64,");
		add_base64(&address, kes_buf_str(&module));
		kes_json_str(&json, kes_buf_text(&name), kes_buf_str(&address));
	}
	kes_json_end_object(&json);
	kes_json_end_object(&json);
	out->failed |= name.failed || module.failed || address.failed;
}

void kes_page_add(struct kes_buf *out, const char *nonce, struct kes_str exported)
{
	kes_buf_printf(out,
		       "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		       "script-src 'nonce-%s'; style-src 'nonce-%s'; img-src data:; connect-src '%s'; "
		       "base-uri 'none'; form-action 'none'\">\n"
		       "<meta name=\"viewport\" content=\"width=device-width\">\n"
		       "<meta name=\"color-scheme\" content=\"light dark\">\n"
		       "<link rel=\"icon\" href=\"data:,\">\n<title>kestrace</title>\n<style nonce=\"%s\">\n",
		       nonce, nonce, exported.size ? "none" : "self", nonce);
	add_files(out, ".css");
	kes_buf_printf(out, "</style>\n<script type=\"importmap\" nonce=\"%s\">", nonce);
	add_import_map(out);
	kes_buf_printf(
		out,
		"</script>\n<script type=\"module\" nonce=\"%s\">import \"kestrace/main.js\";</script>\n"
		"</head>\n<body>\n",
		nonce);
	add_files(out, ".html");
	if (exported.size) {
		kes_buf_add_text(out, "<script type=\"text/plain\" id=\"capture\">");
		add_base64(out, exported);
		kes_buf_add_text(out, "</script>\n");
	}
	kes_buf_add_text(out, "</body>\n</html>\n");
}

int kes_token_make(struct kes_token *out, struct kes_error *err)
{
	uint8_t bytes[(sizeof(out->text) - 1) / 2];
	if (getentropy(bytes, sizeof(bytes)) < 0)
		return kes_fail_errno(err, "get random bytes");
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(out->text + 2 * i, 3, "%02x", bytes[i]);
	return 0;
}
