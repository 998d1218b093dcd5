#include "src/proto/protocol.h"

#include "src/base/alloc.h"
#include "src/base/text.h"
#include "src/os/home.h"

#include <inttypes.h>
#include <string.h>

char *protocol_abstract_address(void)
{
    const char *home = home_folder();
    return xasprintf("@pm/%016" PRIx64, text_hash(home, strlen(home)));
}
