#include "master/server/website.h"

#include "common/fileio.h"
#include "master/server/client.h"
#include "master/server/routes.h"
#include "master/web/web.h"
#include "pki/encoding.h"

#include <errno.h>

#define TOKEN_FILE "web-token"
enum { TOKEN_BYTES = 24, TOKEN_LENGTH = TOKEN_BYTES / 3 * 4 };

struct web_token {
    char text[TOKEN_LENGTH + 1];
};

struct website {
    const char *listen, *url;
    struct address advertised;
    struct web *web; /* NULL without --web */
    struct web_token token;
};

static int parse_listen(const char *text, struct address *out, struct error *err)
{
    const bool only_port = *text && !text[strspn(text, "0123456789")];
    AUTO_FREE char *whole = xprintf("%s%s", only_port ? "127.0.0.1:" : "", text);
    return address_parse(whole, out, err);
}

static int check_listen(const char *text, struct error *err)
{
    return parse_listen(text, &(struct address){ 0 }, err);
}

static const struct option_spec options[] = {
    { "web", OPTION_TEXT, offsetof(struct website, listen), "[HOST:]PORT",
      "Serve the fleet page, /api/v1 and /metrics there; on loopback unless HOST is given.", .check = check_listen },
    { "web-url", OPTION_TEXT, offsetof(struct website, url), "URL",
      "The page's address behind a proxy, such as https://reeve.example.org/.", .check = web_check_url },
    { 0 },
};

static struct web_token token_of(struct bytes random)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    struct web_token token;
    base64_encode(random, BASE64_URL, &text);
    memcpy(token.text, text.data, sizeof token.text);
    return token;
}

static int make_token(int state_dir, struct web_token *out, struct error *err)
{
    AUTO(buf_wipe) struct buf line = { 0 };
    uint8_t random[TOKEN_BYTES];
    random_fill(random, sizeof random);
    *out = token_of(BYTES(random));
    buf_printf(&line, "%s\n", out->text);
    return file_replace(state_dir, TOKEN_FILE, buf_bytes(&line), err);
}

/* It outlasts a restart, since Prometheus has it too. */
static int load_token(int state_dir, struct web_token *out, struct error *err)
{
    AUTO(buf_wipe) struct buf line = { 0 };
    AUTO(buf_wipe) struct buf random = { 0 };
    if (file_read(state_dir, TOKEN_FILE, KIB(1), &line, err) < 0)
        return err->errnum == ENOENT ? make_token(state_dir, out, err) : -1;
    if (!base64_decode(buf_bytes(&line), BASE64_URL, &random) || random.length != TOKEN_BYTES)
        return error_set(err, "the file " TOKEN_FILE " in the state directory is damaged; remove it for a new token");
    *out = token_of(buf_bytes(&random));
    return 0;
}

static int website_start(struct master *master, struct error *err)
{
    struct website *self = master->service_state[SERVICE_WEBSITE];
    if (!self->listen)
        return self->url ? error_set(err, "--web-url goes with --web") : 0;
    struct web_settings settings = { .url = self->url, self->advertised.host, master->state_path };
    if (parse_listen(self->listen, &settings.listen, err) < 0 ||
        address_parse(master->advertised.text, &self->advertised, err) < 0 ||
        load_token(master->state_dir, &self->token, err) < 0 || web_open(&settings, &self->web, err) < 0)
        return error_wrap(err, "--web");
    web_set_token(self->web, self->token.text);
    log_info("the fleet page is at %s; 'reeve web' prints a link with its token", web_url(self->web));
    if (web_is_exposed(self->web))
        log_warning("--web %s is plain HTTP, so its token and data can be read on the network", self->listen);
    return 0;
}

static void website_close(struct master *master)
{
    struct website *self = master->service_state[SERVICE_WEBSITE];
    web_close(&self->web);
}

const struct service website_service = {
    .options = options,
    .size = sizeof(struct website),
    .start = website_start,
    .close = website_close,
};

static int check_on(const struct master *master, struct error *err)
{
    const struct website *self = master->service_state[SERVICE_WEBSITE];
    return self->web ? 0 : error_set(err, "the fleet page is off; start reeve-master with --web 7480");
}

/* A browser sends no server what follows the "#", so the token stays out of proxies' logs. */
static void send_link(struct client *client)
{
    const struct website *self = client->master->service_state[SERVICE_WEBSITE];
    struct value *link = value_map(client->arena);
    map_set_text(link, "link", arena_printf(client->arena, "%s#token=%s", web_url(self->web), self->token.text));
    map_set_text(link, "url", web_url(self->web));
    map_set_text(link, "token", self->token.text);
    client_item(client, link);
    client_done(client, NULL);
}

int on_web(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)body;
    if (check_on(master, err) < 0)
        return -1;
    send_link(peer->client);
    return 0;
}

struct token_change {
    struct client *client;
    struct web_token token;
};

static int change_token(struct task *task, struct error *err)
{
    struct token_change *change = task->data;
    return make_token(task->master->state_dir, &change->token, err);
}

static void token_changed(struct task *task)
{
    struct website *self = task->master->service_state[SERVICE_WEBSITE];
    const struct token_change *change = task->data;
    /* The old token dies on a full disk too. */
    self->token = change->token;
    web_set_token(self->web, self->token.text);
    if (task->result < 0) {
        error_prefix(&task->err, "the new token holds only until the master stops, so do it again");
        client_fail(change->client, &task->err);
        return;
    }
    send_link(change->client);
}

int on_web_rotate(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)body;
    if (check_on(master, err) < 0)
        return -1;
    struct task *task = task_new(master, token_changed);
    struct token_change *change = task->data = NEW(task->arena, struct token_change);
    change->client = client_keep(task->arena, peer->client);
    task->work = change_token;
    workers_submit(master->surveyor, task);
    return 0;
}
