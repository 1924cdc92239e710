/* An HTTP server on the loopback address, in a separate thread. While it runs, all downloads are redirected to it. */
#pragma once

#include <gio/gio.h>

typedef struct Server Server;

/* Serves the files in directory, and sets TENSORWALK_MIRROR. A file called NAME.stall is served as NAME, after which
 * the response stalls as if more data were pending. */
Server *server_start (const char *directory);
void server_stop (Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Server, server_stop)

int server_count_requests (const Server *server);
