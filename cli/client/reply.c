#include "cli/client/transport.h"

#include <stdio.h>

void reply_free(struct reply *reply)
{
    json_decref(reply->result);
    reply->result = NULL;
    reply->code = 0;
}

bool reply_fail(struct reply *reply, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    reply->code = code;
    return fail(&reply->error, "%s", text);
}
