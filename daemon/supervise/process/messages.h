/* What an instance's messages mean for it. The hooks' data is the instance, or its app. */
#pragma once

#include "daemon/io/cluster/cluster.h"

extern const struct channel_hooks messages_from_channel;
extern const struct cluster_hooks messages_from_cluster;
