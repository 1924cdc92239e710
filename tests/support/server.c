/* A minimal HTTP server for tests, which handles one GET request per connection. */
#include "tests/support/server.h"

#include <stdatomic.h>
#include <string.h>

struct Server
{
  char *directory;
  GSocketListener *listener;
  GCancellable *cancellable;
  GThread *thread;
  atomic_int request_count;
};

static void
handle_request (Server *server, GIOStream *connection)
{
  g_autoptr (GDataInputStream) input = g_data_input_stream_new (g_io_stream_get_input_stream (connection));
  GOutputStream *const output = g_io_stream_get_output_stream (connection);
  g_autofree char *request = g_data_input_stream_read_upto (input, "\r", 1, NULL, server->cancellable, NULL);
  g_auto (GStrv) tokens = g_strsplit (request != NULL ? request : "", " ", 3);
  g_autofree char *body = NULL;
  size_t size = 0;

  if (g_strv_length (tokens) != 3)
    return;
  server->request_count++;

  g_autofree char *path = g_build_filename (server->directory, tokens[1], NULL);
  g_autofree char *stalling_path = g_strconcat (path, ".stall", NULL);
  const gboolean stalls = g_file_get_contents (stalling_path, &body, &size, NULL);
  const gboolean found = stalls || g_file_get_contents (path, &body, &size, NULL);
  g_output_stream_printf (output, NULL, NULL, NULL, "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n",
                          found ? "200 OK" : "404 Not Found", size + (stalls ? 1000 : 0));
  g_output_stream_write_all (output, body, size, NULL, NULL, NULL);

  /* Waits until the client closes the connection. */
  while (g_input_stream_skip (G_INPUT_STREAM (input), 1024, server->cancellable, NULL) > 0)
    continue;
}

static gpointer
run_accept_loop (gpointer data)
{
  Server *const server = data;
  GSocketConnection *connection = NULL;

  while ((connection = g_socket_listener_accept (server->listener, NULL, server->cancellable, NULL)) != NULL)
    {
      handle_request (server, G_IO_STREAM (connection));
      g_object_unref (connection);
    }
  return NULL;
}

Server *
server_start (const char *directory)
{
  Server *server = g_new0 (Server, 1);
  g_autoptr (GSocketAddress) any_port = g_inet_socket_address_new_from_string ("127.0.0.1", 0);
  g_autoptr (GSocketAddress) bound_address = NULL;

  server->directory = g_strdup (directory);
  server->listener = g_socket_listener_new ();
  server->cancellable = g_cancellable_new ();
  g_assert_true (g_socket_listener_add_address (server->listener, any_port, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP,
                                                NULL, &bound_address, NULL));

  g_autofree char *address =
      g_strdup_printf ("http://127.0.0.1:%u/", g_inet_socket_address_get_port (G_INET_SOCKET_ADDRESS (bound_address)));
  g_setenv ("TENSORWALK_MIRROR", address, TRUE);
  g_setenv ("GIO_USE_PROXY_RESOLVER", "dummy", TRUE); /* a proxy would redirect the requests */
  server->thread = g_thread_new ("server", run_accept_loop, server);
  return server;
}

void
server_stop (Server *server)
{
  g_cancellable_cancel (server->cancellable);
  g_thread_join (server->thread);
  g_object_unref (server->cancellable);
  g_object_unref (server->listener);
  g_free (server->directory);
  g_free (server);
}

int
server_count_requests (const Server *server)
{
  return server->request_count;
}
