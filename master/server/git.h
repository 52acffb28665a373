/* git.h - which commit a directory has checked out, read from the repository's files. It runs nothing. */
#pragma once

struct commit {
    char text[65]; /* SHA-1 or SHA-256, in hexadecimal; empty for none */
};

/* dir may be anywhere in a work tree. */
struct commit git_head(const char *dir);
