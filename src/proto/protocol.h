/* What both ends of the socket agree on. pm-protocol(7) is the reference. */
#pragma once

#define PROTOCOL_VERSION 1
#define PROTOCOL_SOCKET_NAME "pm.sock"
#define HOME_LOCK_NAME "pm.lock"
/* By these, `pm kill` finds the keeper of a daemon that does not answer. */
#define KEEPER_NAME "pm-keeper"
#define KEEPER_LOCK_FD 4
#define DAEMON_LOG_NAME "pm.log"
#define PROTOCOL_MAX_REQUEST ((size_t)8 * 1024 * 1024)

enum rpc_code {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_UNKNOWN_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_FAILED = -32000,
    RPC_NO_MATCH = -32001,
    RPC_TOO_LARGE = -32002,
    RPC_DENIED = -32003,
    RPC_BUSY = -32004,
    RPC_TIMED_OUT = -32005,
};

/* Where a foreground daemon listens when its home cannot be written. Allocated. */
char *protocol_abstract_address(void);
