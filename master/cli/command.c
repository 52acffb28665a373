#include "master/cli/command.h"

#include "common/json.h"
#include "common/utf8.h"

#include <stdio.h>

void print_json(const struct value *value)
{
    AUTO_BUF struct buf text = { 0 };
    json_write(value, true, &text);
    puts(buf_text(&text));
}

void print_escaped(const struct buf *text)
{
    AUTO_BUF struct buf printable = { 0 };
    utf8_add_printable(&printable, buf_bytes(text));
    fputs(buf_text(&printable), stdout);
}
