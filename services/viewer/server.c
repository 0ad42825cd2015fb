#include "viewer/server.h"

#include <civetweb.h>
#include <stdatomic.h>
#include <stdio.h>

#include "viewer/page.h"

enum {
	ADDRESS_SIZE = 64,
	HTTP_OK = 200,
	HTTP_SEE_OTHER = 303,
	HTTP_BAD_REQUEST = 400,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_METHOD_NOT_ALLOWED = 405,
};

struct kes_server {
	struct kes_viewer *viewer;
	struct mg_context *context;
	struct kes_token token, single_use_token;
	atomic_bool is_single_use_spent;
	char address[ADDRESS_SIZE], single_use_address[ADDRESS_SIZE];
	struct kes_buf page;
};

/* Returns @status. @header is empty, or a whole line. */
static int reply(struct mg_connection *connection, int status, const char *header, const char *type,
		 struct kes_str body)
{
	mg_printf(connection,
		  "HTTP/1.1 %d %s\r\n%sContent-Type: %s; charset=utf-8\r\nContent-Length: %zu\r\n"
		  "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n"
		  "Referrer-Policy: no-referrer\r\n\r\n",
		  status, mg_get_response_code_text(connection, status), header, type, body.size);
	if (body.size)
		mg_write(connection, body.at, body.size);
	return status;
}

static int refuse(struct mg_connection *connection, int status, const char *why)
{
	return reply(connection, status, "", "text/plain", kes_str_of(why));
}

static int redirect_to_page(const struct kes_server *server, struct mg_connection *connection)
{
	char header[ADDRESS_SIZE];
	snprintf(header, sizeof(header), "Location: /%s/\r\n", server->token.text);
	return reply(connection, HTTP_SEE_OTHER, header, "text/plain", kes_str_of(""));
}

/* Any port will do, for a tunnel may have another. */
static bool names_this_machine(const char *host)
{
	struct kes_str rest = kes_str_of(host);
	uint64_t port;
	return (kes_str_eat(&rest, "127.0.0.1") || kes_str_eat(&rest, "localhost") ||
		kes_str_eat(&rest, "[::1]")) &&
	       (!rest.size || (kes_str_eat(&rest, ":") && kes_str_to_u64(rest, 10, &port)));
}

/* It takes as long wherever the two differ. */
static bool is_token(struct kes_str given, const struct kes_token *token)
{
	if (given.size != sizeof(token->text) - 1)
		return false;
	uint8_t difference = 0;
	for (size_t i = 0; i < given.size; i++)
		difference |= (uint8_t)(given.at[i] ^ token->text[i]);
	return !difference;
}

static int answer(const struct kes_server *server, struct mg_connection *connection, const char *name,
		  const char *query)
{
	KES_AUTO(buf) struct kes_buf body = { 0 };
	struct kes_error err;
	if (kes_viewer_answer(server->viewer, name, query, &body, &err) >= 0 &&
	    kes_buf_check(&body, &err) >= 0)
		return reply(connection, HTTP_OK, "", "application/json", kes_buf_str(&body));
	KES_AUTO(buf) struct kes_buf failure = { 0 };
	struct kes_json json = { .out = &failure };
	kes_json_begin_object(&json, NULL);
	kes_json_text(&json, "error", err.text);
	kes_json_end_object(&json);
	return reply(connection, err.code == -ENOSYS ? HTTP_NOT_FOUND : HTTP_BAD_REQUEST, "",
		     "application/json", kes_buf_str(&failure));
}

/* It answers every request, so the library serves nothing by itself. */
static int on_request(struct mg_connection *connection)
{
	const struct mg_request_info *request = mg_get_request_info(connection);
	struct kes_server *server = request->user_data;
	if (!names_this_machine(mg_get_header(connection, "Host")))
		return refuse(connection, HTTP_FORBIDDEN,
			      "kestrace answers only as 127.0.0.1 or localhost.\n");
	if (strcmp(request->request_method, "GET") != 0)
		return refuse(connection, HTTP_METHOD_NOT_ALLOWED, "kestrace answers only GET.\n");

	struct kes_str path = kes_str_of(request->local_uri);
	kes_str_eat(&path, "/");
	const bool has_slash = memchr(path.at, '/', path.size);
	const struct kes_str token = kes_str_cut(&path, '/');
	if (is_token(token, &server->single_use_token) &&
	    !atomic_exchange(&server->is_single_use_spent, true))
		return redirect_to_page(server, connection);
	if (!is_token(token, &server->token))
		return refuse(
			connection, HTTP_FORBIDDEN,
			"Open the whole address that `kestrace view` printed. It is new at each start.\n");
	if (!has_slash)
		return redirect_to_page(server, connection);
	if (!path.size)
		return reply(connection, HTTP_OK, "", "text/html", kes_buf_str(&server->page));
	if (!kes_str_eat(&path, "api/"))
		return refuse(connection, HTTP_NOT_FOUND, "There is no such page.\n");
	return answer(server, connection, path.at, request->query_string ? request->query_string : "");
}

static int listen_on(struct kes_server *server, uint16_t port, struct kes_error *err)
{
	char where[ADDRESS_SIZE];
	snprintf(where, sizeof(where), "127.0.0.1:%u", port);
	// A connection that is kept holds a thread, and a browser keeps six.
	const char *options[] = { "listening_ports",
				  where,
				  "num_threads",
				  "24",
				  "enable_keep_alive",
				  "yes",
				  "keep_alive_timeout_ms",
				  "2000",
				  "tcp_nodelay",
				  "1",
				  "max_request_size",
				  "65536",
				  NULL };
	mg_init_library(0);
	server->context = mg_start(&(struct mg_callbacks){ .begin_request = on_request }, server, options);
	struct mg_server_port bound;
	if (!server->context || mg_get_server_ports(server->context, 1, &bound) != 1)
		return kes_fail(err, -EADDRINUSE, "cannot listen on %s; %s", where,
				port ? "choose another --port, or leave it out"
				     : "is the loopback interface up?");
	snprintf(server->address, ADDRESS_SIZE, "http://127.0.0.1:%u/%s/", (uint16_t)bound.port,
		 server->token.text);
	snprintf(server->single_use_address, ADDRESS_SIZE, "http://127.0.0.1:%u/%s/", (uint16_t)bound.port,
		 server->single_use_token.text);
	return 0;
}

int kes_server_start(struct kes_viewer *viewer, uint16_t port, struct kes_server **out, struct kes_error *err)
{
	KES_AUTO(server) struct kes_server *server = calloc(1, sizeof(*server));
	if (!server)
		return kes_fail_memory(err);
	server->viewer = viewer;
	struct kes_token nonce;
	KES_TRY(kes_token_make(&nonce, err));
	KES_TRY(kes_token_make(&server->token, err));
	KES_TRY(kes_token_make(&server->single_use_token, err));
	kes_page_add(&server->page, nonce.text, kes_str_of(""));
	KES_TRY(kes_buf_check(&server->page, err));
	KES_TRY(listen_on(server, port, err));
	*out = KES_TAKE(server);
	return 0;
}

void kes_server_free(struct kes_server *server)
{
	if (server->context)
		mg_stop(server->context);
	kes_buf_free(&server->page);
	free(server);
}

const char *kes_server_address(const struct kes_server *server)
{
	return server->address;
}

const char *kes_server_single_use_address(const struct kes_server *server)
{
	return server->single_use_address;
}
