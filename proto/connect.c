#include "proto/connect.h"

#include "common/clock.h"
#include "common/fileio.h"
#include "common/utf8.h"
#include "proto/applicant.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#define JOIN_FILE_LIMIT KIB(8)
#define FIRST_BACKOFF 250
#define LONGEST_BACKOFF SECONDS(15)

#define AT(field) offsetof(struct connect_settings, field)
const struct option_spec connect_option_specs[] = {
    { "join", OPTION_TEXT, AT(join), "STRING", "From 'reeve token create'. Needed on the first start only." },
    { "join-file", OPTION_TEXT, AT(join_file), "FILE", "Read that string from FILE, or with - from standard input." },
    { "name", OPTION_TEXT, AT(name), "NAME", "The name to join under. Default: the host name." },
    { "upstream", OPTION_TEXTS, AT(upstreams), "HOST:PORT[/KEY]",
      "Dial this, not what the join string named. Repeat it to fail over." },
    { 0 },
};

static int check_addresses(const struct master_contact *contact, struct error *err)
{
    struct address address;
    for (size_t i = 0; i < contact->count; i++)
        if (address_parse(contact->upstreams[i].address, &address, err) < 0)
            return -1;
    return 0;
}

static void token_wipe(void *token)
{
    explicit_bzero(token, sizeof(struct token));
}

static int take_token(struct connector *self, struct arena *arena, const char *text, struct error *err)
{
    struct token *token = NEW(arena, struct token);
    arena_defer(arena, token_wipe, token);
    if (token_parse(text, token, err) < 0 || check_addresses(&token->master, err) < 0)
        return -1;
    self->token = token;
    return 0;
}

/* The file may be removed once it has served, so a host that has not joined is told of its absence later. */
static int read_token(struct connector *self, struct arena *arena, const char *path, struct error *err)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    if ((streq(path, "-") ? fd_read_all(STDIN_FILENO, JOIN_FILE_LIMIT, &text, err)
                          : file_read(AT_FDCWD, path, JOIN_FILE_LIMIT, &text, err)) < 0) {
        self->missing_file = path;
        return err->errnum == ENOENT ? 0 : -1;
    }
    if (utf16_marked(buf_bytes(&text)))
        return error_set(err, UTF16_REFUSAL);
    return take_token(self, arena, utf8_skip_bom(buf_bytes(&text)).data, err);
}

int connector_init(struct connector *self, struct arena *arena, const struct connect_settings *settings,
                   const char *prefix, struct error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    self->name = arena_printf(arena, "%s%s", prefix, settings->name ? settings->name : host);
    self->named = settings->name != NULL;
    self->upstreams = settings->upstreams;
    if (strlen(self->name) >= sizeof self->uplink->enrolment->name)
        return error_set(err, "--name is too long");
    if (settings->join && settings->join_file)
        return error_set(err, "give --join or --join-file, not both");
    if (settings->join_file && read_token(self, arena, settings->join_file, err) < 0)
        return error_wrap(err, "--join-file %s", settings->join_file);
    if (!settings->join)
        return 0;
    if (take_token(self, arena, settings->join, err) < 0)
        return error_wrap(err, "--join");
    memset((char *)settings->join, '*', strlen(settings->join)); /* or ps would show it to every user */
    return 0;
}

static int choose_upstreams(struct connector *self, const struct master_contact *known, struct error *err)
{
    struct master_contact *dialled = &self->uplink->dialled;
    *dialled = *known;
    self->uplink->address = dialled->upstreams[0].address;
    if (value_count(self->upstreams) > MAX_UPSTREAMS)
        return error_set(err, "there may be at most %d", MAX_UPSTREAMS);
    for (size_t i = 0; i < value_count(self->upstreams); i++) {
        if (upstream_parse(value_text(value_at(self->upstreams, i)), known, &dialled->upstreams[i], err) < 0)
            return -1;
        dialled->count = i + 1;
    }
    return check_addresses(dialled, err);
}

int connector_adopt(struct connector *self, const char *state_path, struct error *err)
{
    struct enrolment *enrolment = self->uplink->enrolment;
    const struct token *token = self->token;
    if (!enrolment->joined && self->missing_file)
        return error_errno(err, ENOENT, "--join-file %s", self->missing_file);
    if (!enrolment->joined && !token)
        return error_set(err, "this %s has not joined a master; give --join a string from 'reeve token create'",
                         self->role);
    if (enrolment->joined && self->named && !streq(self->name, enrolment->name))
        return error_set(err, "%s is enrolled as %s, not %s", state_path, enrolment->name, self->name);
    if (enrolment->joined && token && !key_equal(&token->master.root, &enrolment->master.root))
        return error_set(err,
                         "%s is enrolled with another master, at %s; use an empty state directory to join this one",
                         state_path, enrolment->master.upstreams[0].address);
    if (choose_upstreams(self, token ? &token->master : &enrolment->master, err) < 0)
        return error_wrap(err, "--upstream");
    if (!enrolment->joined || !token || bytes_equal(BYTES(token->master), BYTES(enrolment->master)))
        return 0;
    enrolment->master = token->master; /* the same master, by a new way */
    return enrolment_save(enrolment, err);
}

#define JOIN_AGAIN "start it with --join and a new string from 'reeve token create"

/* They follow "the key FINGERPRINT of NAME". */
static const char *const explanations[STANDING_COUNT] = {
    [STANDING_PENDING] = "waits for approval; compare that fingerprint with 'reeve key list' on the master, and run "
                         "'reeve key accept' there",
    [STANDING_REJECTED] = "was rejected by an operator; to ask again, use --scrub, then " JOIN_AGAIN "'",
    [STANDING_REVOKED] = "was revoked; to bring the host back, " JOIN_AGAIN " --replace'",
    [STANDING_REPLACED] = "was replaced, as another host has taken that name; to use this host too, use "
                          "--scrub, then " JOIN_AGAIN "', under another --name",
    [STANDING_REMOVED] = "was removed with its node; to bring the host back, " JOIN_AGAIN "'",
    [STANDING_EXPIRED] =
        "has expired, as its ephemeral node was away too long; to bring the host back, " JOIN_AGAIN "'",
};

static bool key_is_dead(const struct connector *self)
{
    return self->uplink->told && self->uplink->standing != STANDING_PENDING;
}

/* Says what a failure to connect means for this host. Only the master's signed word makes it final. */
static int explain(struct connector *self, struct error *err)
{
    const struct enrolment *enrolment = self->uplink->enrolment;
    const int errnum = err->errnum;
    if (self->uplink->told) {
        error_set(err, "the key %s of %s %s", key_fingerprint(&enrolment->box.public).text, enrolment->name,
                  explanations[self->uplink->standing]);
        return key_is_dead(self) ? CONNECT_REFUSED : -1;
    }
    if (errnum == EPROTO)
        error_set(err,
                  "what answers at %s does not have the key that this host expects: it is another master or relay, or "
                  "another program. Check the address. If a relay was replaced, give --upstream from 'reeve relay list "
                  "--json'; if the master was set up anew, use --scrub and join again",
                  self->uplink->address);
    else if (errnum == EACCES && enrolment->joined)
        error_set(err,
                  "the master at %s turned the key of %s away: it was revoked, replaced or removed, or the master was "
                  "restored from an older backup, or that is a relay whose scope lacks the name. See 'reeve key list' "
                  "there; to enrol again, " JOIN_AGAIN "'",
                  self->uplink->address, enrolment->name);
    err->errnum = errnum;
    return -1;
}

static int join(struct connector *self, struct error *err)
{
    /* A host that joins again keeps its name. */
    AUTO_FREE char *name = xstrdup(self->uplink->enrolment->name[0] ? self->uplink->enrolment->name : self->name);
    int joined = join_master(self->uplink, self->token, name, err);
    if (joined != 0)
        return joined == JOIN_REFUSED ? CONNECT_REFUSED : explain(self, err);
    log_info("joined as %s, with key %s", name, key_fingerprint(&self->uplink->enrolment->box.public).text);
    return 0;
}

/* A --join that was left in place must not undo what an operator did, but it may bring an ephemeral node back. */
static bool may_join_again(const struct connector *self)
{
    if (!self->token)
        return false;
    const struct public_key token = token_curve_key(self->token);
    return !key_equal(&token, &self->uplink->enrolment->token) ||
           (self->uplink->told && self->uplink->standing == STANDING_EXPIRED);
}

/* For an enrolled host whose key was not let in. Unless the master has signed that, it keeps its keys. */
static int join_again(struct connector *self, struct error *err)
{
    if (key_is_dead(self)) {
        log_info("the key of %s is %s, so it joins again with a new one", self->uplink->enrolment->name,
                 standing_name(self->uplink->standing));
        if (enrolment_start_over(self->uplink->enrolment, err) < 0)
            return CONNECT_REFUSED;
    }
    return join(self, err);
}

static int greet(struct connector *self, bool may_rekey, struct error *err)
{
    if (uplink_greet(self->uplink, err) == 0)
        return 0;
    self->key_died = key_is_dead(self);
    if (!(self->key_died || err->errnum == EACCES) || !may_rekey || !may_join_again(self))
        return explain(self, err);
    int joined = join_again(self, err);
    if (joined != 0)
        return joined;
    return uplink_greet(self->uplink, err) < 0 ? explain(self, err) : 0;
}

int connector_connect(struct connector *self, bool may_rekey, struct error *err)
{
    struct uplink *uplink = self->uplink;
    self->key_died = false;
    for (size_t tried = 1;; tried++) {
        const size_t failures = uplink->failures;
        int result = uplink->enrolment->joined ? 0 : join(self, err);
        if (result == 0)
            result = greet(self, may_rekey, err);
        /* One attempt may dial twice, and is one failure all the same. */
        uplink->failures = failures + (result < 0);
        if (result >= 0 || uplink->told || tried == uplink->dialled.count || uplink_told_to_stop(uplink))
            return result;
    }
}

/* A wait of any length up to a bound that doubles, so that a fleet does not come back all at once. */
static void back_off(struct connector *self)
{
    int64_t bound = MIN((int64_t)FIRST_BACKOFF << MIN(self->failures, 16), LONGEST_BACKOFF);
    self->next_attempt = clock_steady() + random_below(bound);
}

bool connector_is_due(struct connector *self)
{
    if (self->connected)
        back_off(self);
    self->connected = false;
    return clock_steady() >= self->next_attempt;
}

void connector_note(struct connector *self, const struct error *err)
{
    if (err) {
        connector_complain(self, err);
        self->failures++;
        back_off(self);
        return;
    }
    log_info("connected to %s as %s", self->uplink->address, self->uplink->enrolment->name);
    self->failures = 0;
    self->connected = true;
    self->complaint[0] = '\0';
}

void connector_complain(struct connector *self, const struct error *err)
{
    if (!streq(self->complaint, err->message) && !uplink_told_to_stop(self->uplink))
        log_limited(&self->warnings, "%s", err->message);
    memcpy(self->complaint, err->message, sizeof self->complaint);
}
