#include "master/cli/command.h"

#include "common/json.h"

#include <stdio.h>

void print_json(const struct value *value)
{
    AUTO_BUF struct buf text = { 0 };
    json_write(value, true, &text);
    puts(buf_text(&text));
}
