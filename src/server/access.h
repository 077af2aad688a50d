/* Where the server listens, and whom it answers. */
#ifndef TL_SERVER_ACCESS_H
#define TL_SERVER_ACCESS_H

#include "server/server.h"

enum { TL_TOKEN_BYTES = 24, TL_HOST_NAME_SIZE = 256 };

typedef struct tl_access {
    int socket; /* listening; -1 if there is none */
    bool is_loopback;
    const char *host;
    char machine[TL_HOST_NAME_SIZE];
    char token[2 * TL_TOKEN_BYTES + 1];
    char url[TL_HOST_NAME_SIZE + 2 * TL_TOKEN_BYTES + 64];
} tl_access;

/* Draws a token and listens. The caller closes the socket. */
tl_status tl_access_open(tl_access *access, const tl_server_options *options, tl_error *error);

/* Each takes the value of its header, or NULL. A page elsewhere can make a browser send requests here, under its own
 * origin or, by pointing its name at this machine, under its own host; both are refused. Any port will do, since a
 * tunnel has its own. */
bool tl_access_allows_host(const tl_access *access, const char *host);
bool tl_access_allows_origin(const char *host, const char *origin);
bool tl_access_allows_authorization(const tl_access *access, const char *authorization);

#endif
