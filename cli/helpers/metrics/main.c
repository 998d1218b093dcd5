/* The program behind `pm metrics`, which has checked the flags. */
#include "cli/client/client.h"
#include "cli/helpers/flag.h"
#include "cli/helpers/http/server.h"
#include "cli/helpers/metrics/exposition.h"
#include "cli/output/output.h"
#include "src/base/text.h"

#include <string.h>

struct settings {
    const char *host;
    const char *listen;
    bool as_json;
};

/* Each time over a new connection, so it does not matter what became of the daemon meanwhile. */
static void gather(struct buf *out, const struct settings *settings, struct reply *reply)
{
    struct client *client = client_open(&(struct client_options){.host = settings->host}, reply);
    if (client) {
        client_call(client, "list", NULL, reply);
        client_close(client);
    }
    const json_t *instances = reply->code == 0 ? reply->result : NULL;
    if (settings->as_json) {
        json_auto_t *samples = exposition_json(instances);
        json_write(out, samples);
        buf_add_char(out, '\n');
    } else {
        exposition_write(out, instances);
    }
}

static int print_once(const struct settings *settings)
{
    AUTO_REPLY struct reply reply = {0};
    AUTO_BUF struct buf text = {0};
    gather(&text, settings, &reply);
    output_data(&text);
    return reply.code == 0 ? EXIT_DONE : output_error("%s", reply.error.text);
}

static struct http_reply answer_scrape(void *data, const struct http_request *request)
{
    const struct settings *settings = data;
    if (!text_equal(request->path, "/metrics") && !text_equal(request->path, "/"))
        return http_reply_status(MHD_HTTP_NOT_FOUND);
    AUTO_REPLY struct reply reply = {0};
    AUTO_BUF struct buf text = {0};
    gather(&text, settings, &reply);
    const char *type =
        settings->as_json ? "application/json" : "text/plain; version=0.0.4; charset=utf-8";
    return http_reply_text(MHD_HTTP_OK, type, buf_str(&text));
}

static int serve(struct settings *settings)
{
    struct endpoint address;
    struct error error;
    if (!endpoint_parse(settings->listen, &address, &error))
        return output_misuse("--listen: %s", error.text);
    if (!*address.host)
        strcpy(address.host, "127.0.0.1");
    int listener = http_listen(&address, false, &error);
    if (listener < 0)
        return output_error("%s", error.text);
    AUTO_FREE char *place = endpoint_text(&address);
    output_notice("Serving metrics at http://%s/metrics", place);
    if (!http_serve(listener, answer_scrape, settings, &error))
        return output_error("%s", error.text);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    struct settings settings = {
        .host = helper_flag(argc, argv, "host"),
        .listen = helper_flag(argc, argv, "listen"),
        .as_json = helper_flag(argc, argv, "json"),
    };
    output_set_silent(helper_flag(argc, argv, "silent"));
    return output_finish(settings.listen ? serve(&settings) : print_once(&settings));
}
