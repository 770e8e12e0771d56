#include "app/serve/https.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "app/serve/connections.h"
#include "app/serve/hang_up.h"
#include "traffic/base/memory.h"

#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

enum {
    /* For a request to arrive whole, and for any silence within a request or its answer. */
    PATIENCE_SECONDS = 10,
    /* The rest are being refused or closed. */
    MOST_SOCKETS = 4 * MOST_CLIENTS
};

struct https {
    struct MHD_Daemon *daemon;
    struct otg *otg;
    const struct password *password;
    struct connections connections;
};

struct request {
    enum {
        READING_HEADERS,
        READING_BODY,
        ANSWERING
    } stage;
    time_t began;
    char *body;
    size_t length;
};

static time_t seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static struct connection *connection_of(struct MHD_Connection *client)
{
    return MHD_get_connection_info(client, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

PRINTF_LIKE(3)
static enum MHD_Result refuse(struct MHD_Connection *client, unsigned status, const char *format,
                              ...)
{
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    const struct otg_answer answer = otg_refusal(status, reason);
    hang_up(client, status, answer.body, answer.length);
    free(answer.body);
    return MHD_NO;
}

static enum MHD_Result refuse_as_large(struct MHD_Connection *client)
{
    return refuse(client, MHD_HTTP_CONTENT_TOO_LARGE,
                  "A request's body may have at most %d bytes. Send fewer flows or values",
                  OTG_MOST_BODY_BYTES);
}

static enum MHD_Result refuse_as_slow(struct MHD_Connection *client)
{
    return refuse(client, MHD_HTTP_REQUEST_TIMEOUT,
                  "The request did not all arrive within %d s. Send it again", PATIENCE_SECONDS);
}

static bool has_password(const struct https *https, struct MHD_Connection *client)
{
    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(client, &password);
    const bool is_right =
        user && strcmp(user, PASSWORD_USER) == 0 && password_matches(https->password, password);
    MHD_free(user);
    MHD_free(password);
    return is_right;
}

static enum MHD_Result take_headers(struct https *https, struct MHD_Connection *client,
                                    struct request *request)
{
    if (!has_password(https, client))
        return refuse(client, MHD_HTTP_UNAUTHORIZED,
                      "The user or password is missing or wrong. Use the whole URL that "
                      "`pfcbench serve` printed, which has both");
    const char *length =
        MHD_lookup_connection_value(client, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (length && strtoull(length, NULL, 10) > OTG_MOST_BODY_BYTES)
        return refuse_as_large(client);
    if (!connections_begin_request(&https->connections, connection_of(client)))
        return refuse(client, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "All %d connections are busy. Try again", MOST_CLIENTS);
    request->stage = READING_BODY;
    return MHD_YES;
}

static enum MHD_Result take_body(struct MHD_Connection *client, struct request *request,
                                 const char *bytes, size_t *length)
{
    if (*length > OTG_MOST_BODY_BYTES - request->length)
        return refuse_as_large(client);
    if (seconds_now() - request->began > PATIENCE_SECONDS)
        return refuse_as_slow(client);
    request->body = memory_resized(request->body, request->length + *length, 1);
    memcpy(request->body + request->length, bytes, *length);
    request->length += *length;
    *length = 0;
    return MHD_YES;
}

/* With a thread for each connection, libmicrohttpd 1.0 accepts a connection's own timeout and then
 * ignores it. */
static bool can_lift_timeout(struct MHD_Connection *client)
{
    MHD_set_connection_option(client, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    const unsigned seconds =
        MHD_get_connection_info(client, MHD_CONNECTION_INFO_CONNECTION_TIMEOUT)->connection_timeout;
    MHD_set_connection_option(client, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)PATIENCE_SECONDS);
    return seconds == 0;
}

static enum MHD_Result send_answer(struct MHD_Connection *client, struct otg_answer answer)
{
    struct MHD_Response *response = memory_checked(
        MHD_create_response_from_buffer(answer.length, answer.body, MHD_RESPMEM_MUST_FREE));
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer.content_type);
    /* A client that is told of the close connects again, however long it waits. */
    if (!can_lift_timeout(client))
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    const enum MHD_Result result = MHD_queue_response(client, answer.status, response);
    MHD_destroy_response(response);
    return result;
}

/* The library calls this with the headers, with each piece of the body, and then once more. */
static enum MHD_Result on_progress(void *context, struct MHD_Connection *client, const char *path,
                                   const char *method, const char *version, const char *bytes,
                                   size_t *length, void **request_slot)
{
    struct https *https = context;
    struct request *request = *request_slot;
    (void)version;
    if (request->stage == READING_HEADERS)
        return take_headers(https, client, request);
    if (*length > 0)
        return take_body(client, request, bytes, length);
    request->stage = ANSWERING;
    const struct otg_request whole = {method, path, request->body, request->length};
    return send_answer(client, otg_answer(https->otg, &whole));
}

static void *on_first_line(void *context, const char *target, struct MHD_Connection *client)
{
    struct request *request = memory_zeroed(1, sizeof(*request));
    (void)context;
    (void)target;
    request->began = seconds_now();
    MHD_set_connection_option(client, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)PATIENCE_SECONDS);
    return request;
}

static void on_end(void *context, struct MHD_Connection *client, void **request_slot,
                   enum MHD_RequestTerminationCode how)
{
    struct https *https = context;
    struct request *request = *request_slot;
    if (how == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED && request->stage != ANSWERING)
        refuse_as_slow(client);
    if (request->stage != READING_HEADERS)
        connections_end_request(&https->connections, connection_of(client));
    /* Between its requests a client may take any time. snappi does not send a request again if
     * the connection closes under it. */
    if (request->stage == ANSWERING)
        MHD_set_connection_option(client, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    free(request->body);
    free(request);
    *request_slot = NULL;
}

static void on_connection(void *context, struct MHD_Connection *client, void **connection_slot,
                          enum MHD_ConnectionNotificationCode event)
{
    struct https *https = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *connection_slot = connections_add(
            &https->connections,
            MHD_get_connection_info(client, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        connections_remove(&https->connections, *connection_slot);
}

static struct MHD_Daemon *start_daemon(struct https *https, const struct https_setup *setup)
{
    /* clang-format off */
    return MHD_start_daemon(
        MHD_USE_TLS | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC,
        0, NULL, NULL, on_progress, https,
        MHD_OPTION_LISTEN_SOCKET, setup->listener.socket,
        MHD_OPTION_HTTPS_MEM_CERT, setup->certificate.chain,
        MHD_OPTION_HTTPS_MEM_KEY, setup->certificate.key,
        MHD_OPTION_HTTPS_PRIORITIES, TLS_PRIORITIES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_SOCKETS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)PATIENCE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, https,
        MHD_OPTION_URI_LOG_CALLBACK, on_first_line, https,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, https,
        MHD_OPTION_END);
    /* clang-format on */
}

int https_start(struct https_setup *setup, struct otg *otg, const cpu_set_t *cpus,
                struct https **started, struct error *error)
{
    struct https *https = memory_zeroed(1, sizeof(*https));
    *https = (struct https){
        .otg = otg, .password = &setup->password, .connections.lock = PTHREAD_MUTEX_INITIALIZER};
    /* The library's threads inherit the CPUs of the one that starts them. */
    cpu_set_t own;
    sched_getaffinity(0, sizeof(own), &own);
    sched_setaffinity(0, sizeof(own), cpus ? cpus : &own);
    https->daemon = start_daemon(https, setup);
    sched_setaffinity(0, sizeof(own), &own);
    setup->listener.socket = -1;
    if (!https->daemon) {
        free(https);
        return error_set(error, -EIO,
                         "libmicrohttpd would not start. Check that it was built with TLS, and "
                         "that this user may start threads");
    }
    *started = https;
    return 0;
}

void https_stop(struct https *https)
{
    MHD_stop_daemon(https->daemon);
    free(https);
}
