/* enrolment.h - who this agent or relay is and which master it trusts, as kept in its state directory. */
#pragma once

#include "pki/token.h"
#include "proto/root.h"

#define ENROLMENT_FILE "enrolment"
#define KEYS_FOLDER "keys"
#define BOX_KEY_FILE "box.key"
#define CURVE_KEY_FILE "curve.key"

struct enrolment {
    int state_dir;
    struct key_pair box, curve;
    bool joined; /* the rest is stored only once this is set */
    char name[256];
    struct master_contact master;
    struct public_key token; /* the CURVE key of the one that it joined with */
    struct key_list keys;
    struct buf signed_keys;
    struct sequence newest; /* of the catalogs that it has accepted */
};

/* Loads the keys, making them if it has not joined, and the enrolment if there is one. */
int enrolment_open(int state_dir, struct enrolment *out, struct error *err);
void enrolment_close(struct enrolment *enrolment);

/* Forgets the enrolment and the keys, and makes new keys. Only the name stays, in memory. */
int enrolment_start_over(struct enrolment *enrolment, struct error *err);

int enrolment_save(struct enrolment *enrolment, struct error *err);

/* Takes a key list that the master sent, and stores it if it is new. */
int enrolment_accept_keys(struct enrolment *enrolment, struct bytes signed_keys, struct error *err);

/* job names a dry run, or is NULL. */
struct root_expectation enrolment_expectation(const struct enrolment *enrolment, const char *job);

/* --scrub: removes the enrolment, the keys and rest, a list that ends in NULL. It fails while a daemon runs. */
int enrolment_scrub(const char *state_path, const char *role, const char *const *rest, struct error *err);
