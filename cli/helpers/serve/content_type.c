#include "cli/helpers/serve/content_type.h"

#include "src/base/alloc.h"
#include "src/os/path.h"

#include <string.h>

#define UTF_8 "; charset=utf-8"

/* Built in, since containers seldom have /etc/mime.types. */
static const struct {
    const char *extension;
    const char *type;
} types[] = {
    {"html", "text/html" UTF_8},
    {"htm", "text/html" UTF_8},
    {"css", "text/css" UTF_8},
    {"js", "text/javascript" UTF_8},
    {"mjs", "text/javascript" UTF_8},
    {"cjs", "text/javascript" UTF_8},
    {"txt", "text/plain" UTF_8},
    {"log", "text/plain" UTF_8},
    {"md", "text/markdown" UTF_8},
    {"csv", "text/csv" UTF_8},
    {"ics", "text/calendar" UTF_8},
    {"vtt", "text/vtt" UTF_8},
    {"json", "application/json"},
    {"map", "application/json"},
    {"jsonld", "application/ld+json"},
    {"webmanifest", "application/manifest+json"},
    {"xml", "application/xml"},
    {"xhtml", "application/xhtml+xml"},
    {"rss", "application/rss+xml"},
    {"atom", "application/atom+xml"},
    {"yaml", "application/yaml"},
    {"yml", "application/yaml"},
    {"wasm", "application/wasm"},
    {"pdf", "application/pdf"},
    {"zip", "application/zip"},
    {"gz", "application/gzip"},
    {"tar", "application/x-tar"},
    {"apk", "application/vnd.android.package-archive"},
    {"svg", "image/svg+xml"},
    {"png", "image/png"},
    {"apng", "image/apng"},
    {"jpg", "image/jpeg"},
    {"jpeg", "image/jpeg"},
    {"gif", "image/gif"},
    {"webp", "image/webp"},
    {"avif", "image/avif"},
    {"bmp", "image/bmp"},
    {"ico", "image/x-icon"},
    {"woff", "font/woff"},
    {"woff2", "font/woff2"},
    {"ttf", "font/ttf"},
    {"otf", "font/otf"},
    {"eot", "application/vnd.ms-fontobject"},
    {"mp3", "audio/mpeg"},
    {"m4a", "audio/mp4"},
    {"aac", "audio/aac"},
    {"flac", "audio/flac"},
    {"wav", "audio/wav"},
    {"ogg", "audio/ogg"},
    {"opus", "audio/ogg"},
    {"mp4", "video/mp4"},
    {"m4v", "video/mp4"},
    {"mov", "video/quicktime"},
    {"webm", "video/webm"},
    {"ogv", "video/ogg"},
    {"m3u8", "application/vnd.apple.mpegurl"},
    {"mpd", "application/dash+xml"},
    {"gltf", "model/gltf+json"},
    {"glb", "model/gltf-binary"},
};

const char *content_type(const char *path)
{
    const char *dot = strrchr(path_name(path), '.');
    for (size_t i = 0; dot && i < COUNT_OF(types); i++)
        if (strcasecmp(dot + 1, types[i].extension) == 0)
            return types[i].type;
    return "application/octet-stream";
}
