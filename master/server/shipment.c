#include "master/server/shipment.h"

#include "master/server/deploys.h"
#include "master/server/pauses.h"
#include "master/server/pull.h"
#include "proto/share.h"

/* A turn ends after this many milliseconds or bytes, so that pulls go on and a large file is never in memory whole. */
enum { TURN_TIME = 25, TURN_BYTES = MIB(1) };

struct recipient {
    struct public_key box;
    const struct edition *edition;
    const struct profile *profile;
    const struct value *pause;
    struct id last_catalog;
    struct timestamp last_run;
};

/* One node's catalog, while its objects go out. */
struct load {
    struct arena *arena;
    const struct package *package;
    struct buf names;
    size_t sent; /* how far into names */
};

struct shipment {
    struct arena *arena;
    struct packer *packer;
    struct key_list keys; /* copies, since a rotation replaces the master's */
    struct signer signer;
    struct bytes signed_keys;
    struct sequence sequence;
    int64_t now, ttl;
    struct value *objects; /* that the share has by now */
    const struct value *labels;
    struct value *keep;

    struct recipient *recipients;
    size_t count, next;
    struct load load;
};

static void load_drop(struct load *load)
{
    arena_free(&load->arena);
    buf_free(&load->names);
    *load = (struct load){ 0 };
}

static void shipment_release(void *resource)
{
    struct shipment *self = resource;
    load_drop(&self->load);
    explicit_bzero(&self->signer, sizeof self->signer);
}

static struct recipient recipient_of(struct arena *arena, struct master *master, struct member *member)
{
    if (member->profile->input.facts)
        pin_facts(master, member);
    const struct pause *pause = pause_ordered(master, member);
    const struct edition *edition = edition_of(master, member);
    arena_keep(arena, edition->arena);
    arena_keep(arena, member->profile->arena);
    arena_keep(arena, member->arena);
    return (struct recipient){
        .box = member->box,
        .edition = edition,
        .profile = member->profile,
        .pause = pause ? pause_to_value(arena, pause) : NULL,
        .last_catalog = member->catalog,
        .last_run = member->last_run,
    };
}

static struct value *copy_of_map(struct arena *arena, const struct value *map)
{
    return value_is(map, VALUE_MAP) ? value_copy(arena, map) : value_map(arena);
}

struct shipment *shipment_new(struct arena *arena, struct master *master, const struct shipment_order *order)
{
    const struct buf *signed_keys = &master->keys.signed_list;
    struct shipment *self = NEW(arena, struct shipment);
    master->sequence.serial++;
    *self = (struct shipment){
        .arena = arena,
        .packer = master->packer,
        .keys = master->keys.list,
        .signer = master->keys.signer,
        .signed_keys = { arena_copy(arena, signed_keys->data, signed_keys->length), signed_keys->length },
        .sequence = master->sequence,
        .now = clock_wall(),
        .ttl = order->ttl,
        .objects = copy_of_map(arena, map_get(order->stock, "objects")),
        .labels = copy_of_map(arena, map_get(order->stock, "roots")),
        .keep = value_map(arena),
        .recipients = NEW_ARRAY(arena, struct recipient, order->count),
        .count = order->count,
    };
    arena_defer(arena, shipment_release, self);
    for (size_t i = 0; i < order->count; i++) {
        self->recipients[i] = recipient_of(arena, master, order->nodes[i].member);
        map_set_bool(self->keep, key_fingerprint(&self->recipients[i].box).text, true);
    }
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name)
        if (!order->exclusive && member->admitted)
            map_set_bool(self->keep, key_fingerprint(&member->box).text, true);
    return self;
}

static int load_pack(struct shipment *self, const struct recipient *recipient, struct error *err)
{
    const struct node_input *node = &recipient->profile->input;
    struct load *load = &self->load;
    struct product product;
    load->arena = arena_new();
    if (!node->facts && !site_sample_facts(recipient->edition->revision->site, node->name))
        return error_set(err,
                         "it has reported no facts yet, and the site has neither facts/%s.json nor facts/default.json",
                         node->name);
    if (edition_package(load->arena, recipient->edition, self->packer, recipient->profile, NULL, &product, err) < 0)
        return -1;
    load->package = product.package;
    package_names(load->package, &load->names);
    return 0;
}

static struct root root_for(const struct shipment *self, const struct recipient *recipient)
{
    return (struct root){
        .sequence = self->sequence,
        .revision = recipient->edition->revision->id,
        .manifest = self->load.package->manifest,
        .issued = self->now,
        .expires = self->now + self->ttl,
        .pause = recipient->pause,
    };
}

static struct digest intent_of(const struct shipment *self, const struct recipient *recipient, const struct root *root)
{
    const struct digest digests[] = { root_identity(root), digest_value(root->pause), digest_bytes(self->signed_keys) };
    const int64_t numbers[] = { self->sequence.epoch, self->ttl };
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, BYTES(recipient->box));
    hasher_add(&hasher, BYTES(digests));
    hasher_add(&hasher, BYTES(numbers));
    return hasher_finish(&hasher);
}

static bool is_current(const struct shipment *self, const struct recipient *recipient)
{
    const struct root root = root_for(self, recipient);
    struct share_label label;
    if (!map_fixed(self->labels, key_fingerprint(&recipient->box).text, &label, sizeof label) ||
        !share_label_fits(&label, intent_of(self, recipient, &root)) || label.expires - self->now < self->ttl / 2)
        return false;
    /* A node that has had another catalog since then would refuse the file as older. */
    return streq(recipient->last_catalog.text, manifest_id(root.manifest).text) ||
           strcmp(recipient->last_run.text, timestamp_of(label.expires - self->ttl).text) < 0;
}

/* Fills in delivery, unless the share has the next object. */
static int ship_object(struct shipment *self, struct value *delivery, struct error *err)
{
    struct load *load = &self->load;
    const struct digest *name = (const struct digest *)(load->names.data + load->sent);
    load->sent += sizeof(*name);
    if (map_find(self->objects, value_binary(load->arena, BYTES(*name))))
        return 0;
    AUTO_BUF struct buf data = { 0 };
    if (package_object(load->package, name, &data, err) < 0)
        return -1;
    map_put(self->objects, value_binary(self->arena, BYTES(*name)), value_bool(self->arena, true));
    map_set_binary(delivery, "object", BYTES(*name));
    map_set_binary(delivery, "data", buf_bytes(&data));
    return 0;
}

static int add_file(const struct shipment *self, const struct recipient *recipient, struct value *delivery,
                    struct error *err)
{
    AUTO_BUF struct buf sealed = { 0 };
    AUTO_BUF struct buf file = { 0 };
    const struct root root = root_for(self, recipient);
    const struct share_head head = { key_list_cluster(&self->keys), root.expires, buf_bytes(&self->load.names) };
    if (root_seal(&root, recipient->profile->input.name, &recipient->box, &self->keys, &self->signer, &sealed, err) < 0)
        return -1;
    const struct share_post post = { self->signed_keys, buf_bytes(&sealed) };
    if (share_file_write(intent_of(self, recipient, &root), &head, &post, &recipient->box, &file, err) < 0)
        return -1;
    map_set_text(delivery, "file", key_fingerprint(&recipient->box).text);
    map_set_binary(delivery, "data", buf_bytes(&file));
    return 0;
}

/* Ends the present node's turn. problem may be NULL. */
static void settle(struct shipment *self, struct value *delivery, const struct error *problem, struct value *deliveries)
{
    map_set_text(delivery, "node", self->recipients[self->next++].profile->input.name);
    map_set_text(delivery, "status", problem ? "error" : map_get(delivery, "file") ? "changed" : "ok");
    if (problem) {
        AUTO_BUF struct buf text = { 0 };
        error_format(problem, &text);
        map_set_text(delivery, "error", text.data);
    }
    list_add(deliveries, delivery);
    load_drop(&self->load);
}

/* Returns about how many bytes it added. */
static size_t step(struct shipment *self, struct arena *arena, struct value *deliveries)
{
    const struct recipient *recipient = &self->recipients[self->next];
    struct error err;
    struct value *delivery = value_map(arena);
    if (self->load.sent < self->load.names.length) {
        if (ship_object(self, delivery, &err) < 0)
            settle(self, delivery, &err, deliveries);
        else if (value_count(delivery) > 0)
            list_add(deliveries, delivery);
    } else if (self->load.package) {
        settle(self, delivery, add_file(self, recipient, delivery, &err) < 0 ? &err : NULL, deliveries);
    } else if (load_pack(self, recipient, &err) < 0) {
        settle(self, delivery, &err, deliveries);
    } else if (is_current(self, recipient)) {
        settle(self, delivery, NULL, deliveries);
    }
    return map_bytes(delivery, "data").length;
}

bool shipment_next(struct shipment *self, struct arena *arena, struct value *deliveries)
{
    const int64_t end = clock_steady() + TURN_TIME;
    for (size_t bytes = 0; self->next < self->count; bytes += step(self, arena, deliveries))
        if (bytes >= TURN_BYTES || clock_steady() >= end)
            return true;
    const struct digest cluster = key_list_cluster(&self->keys);
    struct value *last = value_map(arena);
    map_set_binary(last, "cluster", BYTES(cluster));
    map_set(last, "keep", value_copy(arena, self->keep));
    map_set_int(last, "now", self->now);
    list_add(deliveries, last);
    return false;
}
