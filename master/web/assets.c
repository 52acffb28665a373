#include "master/web/assets.h"

#define SCRIPT "text/javascript; charset=utf-8"

#define ASSETS(X)                                                                                                      \
    X(page, "/", "index.html", "text/html; charset=utf-8")                                                             \
    X(style, "/style.css", "style.css", "text/css; charset=utf-8")                                                     \
    X(icon, "/icon.svg", "icon.svg", "image/svg+xml")                                                                  \
    X(app, "/app.js", "app.js", SCRIPT)                                                                                \
    X(api, "/api.js", "api.js", SCRIPT)                                                                                \
    X(dom, "/dom.js", "dom.js", SCRIPT)                                                                                \
    X(place, "/place.js", "place.js", SCRIPT)                                                                          \
    X(fleet, "/fleet.js", "fleet.js", SCRIPT)                                                                          \
    X(grid, "/grid.js", "grid.js", SCRIPT)                                                                             \
    X(chart, "/chart.js", "chart.js", SCRIPT)                                                                          \
    X(node, "/node.js", "node.js", SCRIPT)

#define EMBED(name, path, file, type)                                                                                  \
    extern const char asset_##name[], asset_##name##_end[];                                                            \
    __asm__(".pushsection .rodata\n"                                                                                   \
            "asset_" #name ": .incbin \"master/web/assets/" file "\"\n"                                                \
            "asset_" #name "_end: .popsection");
ASSETS(EMBED)

#define ROW(name, path, file, type) { path, type, asset_##name, asset_##name##_end },
static const struct asset assets[] = { ASSETS(ROW) };

const struct asset *asset_find(const char *path)
{
    for (size_t i = 0; i < COUNT(assets); i++)
        if (streq(assets[i].path, path))
            return &assets[i];
    return NULL;
}
