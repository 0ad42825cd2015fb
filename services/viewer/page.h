/* The page as one document, made of the files in web/. The server and the export give the same one. */
#pragma once

#include "base/buf.h"

/**
 * Only scripts and styles that carry @nonce may run. @exported is the gzipped JSON of an exported page, which
 * may ask no server; or it is empty.
 */
void kes_page_add(struct kes_buf *out, const char *nonce, struct kes_str exported);

/** 32 random hexadecimal digits. */
struct kes_token {
	char text[33];
};

int kes_token_make(struct kes_token *out, struct kes_error *err);
