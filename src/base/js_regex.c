#include "src/base/js_regex.h"

#include "src/base/alloc.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define PATTERN_MAX 256
/* Names and paths are short, so only runaway backtracking takes more steps. */
#define MATCH_STEPS_MAX 10000

struct js_regex {
    pcre2_code *code;
    pcre2_match_context *limits;
};

struct js_regex *js_regex_compile(const char *pattern, size_t length, bool ignore_case)
{
    uint32_t options = PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF |
                       PCRE2_DOLLAR_ENDONLY | (ignore_case ? PCRE2_CASELESS : 0);
    int cause;
    PCRE2_SIZE at;
    pcre2_code *code = length <= PATTERN_MAX
                           ? pcre2_compile((PCRE2_SPTR)pattern, length, options, &cause, &at, NULL)
                           : NULL;
    if (!code)
        return NULL;
    struct js_regex *regex = xmalloc(sizeof *regex);
    *regex = (struct js_regex){code, pcre2_match_context_create(NULL)};
    pcre2_set_match_limit(regex->limits, MATCH_STEPS_MAX);
    return regex;
}

bool js_regex_matches(const struct js_regex *regex, const char *text)
{
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int result = pcre2_match(regex->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, match,
                             regex->limits);
    pcre2_match_data_free(match);
    return result >= 0;
}

void js_regex_free(struct js_regex *regex)
{
    if (!regex)
        return;
    pcre2_match_context_free(regex->limits);
    pcre2_code_free(regex->code);
    free(regex);
}
