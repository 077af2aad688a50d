#include "server/access.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/text.h"

typedef union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address;

static bool is_loopback(const address *at) {
    return at->any.sa_family == AF_INET6 ? IN6_IS_ADDR_LOOPBACK(&at->v6.sin6_addr)
                                         : ntohl(at->v4.sin_addr.s_addr) >> 24 == 127;
}

static bool is_wildcard(const address *at) {
    return at->any.sa_family == AF_INET6 ? IN6_IS_ADDR_UNSPECIFIED(&at->v6.sin6_addr) : at->v4.sin_addr.s_addr == 0;
}

static in_port_t *port_of(address *at) {
    return at->any.sa_family == AF_INET6 ? &at->v6.sin6_port : &at->v4.sin_port;
}

/* Returns 0 or an errno. `at` gets the port that was taken. */
static int listen_at(tl_access *access, address *at, uint16_t port) {
    socklen_t size = at->any.sa_family == AF_INET6 ? sizeof at->v6 : sizeof at->v4;
    *port_of(at) = htons(port);
    int handle = socket(at->any.sa_family, SOCK_STREAM, 0);
    if (handle < 0) {
        return errno;
    }
    if (fcntl(handle, F_SETFD, FD_CLOEXEC) || setsockopt(handle, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(handle, &at->any, size) || listen(handle, SOMAXCONN) || getsockname(handle, &at->any, &size)) {
        int code = errno;
        close(handle);
        return code;
    }
    access->socket = handle;
    return 0;
}

static tl_status resolve(const char *host, address *at, tl_error *error) {
    struct addrinfo *found = NULL;
    int code = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code) {
        return tl_fail(error, TL_ERROR_USAGE, "cannot listen on %s: %s", host, gai_strerror(code));
    }
    memcpy(at, found->ai_addr, TL_MIN(found->ai_addrlen, sizeof *at));
    freeaddrinfo(found);
    return TL_OK;
}

static tl_status draw_token(tl_access *access, tl_error *error) {
    unsigned char bytes[TL_TOKEN_BYTES];
    if (getentropy(bytes, sizeof bytes)) {
        return tl_fail(error, TL_ERROR_IO, "cannot draw a random token: %s", strerror(errno));
    }
    for (size_t i = 0; i < sizeof bytes; i++) {
        snprintf(access->token + 2 * i, 3, "%02x", bytes[i]);
    }
    return TL_OK;
}

tl_status tl_access_open(tl_access *access, const tl_server_options *options, tl_error *error) {
    *access = (tl_access){.socket = -1, .host = options->host};
    address at = {0};
    TL_TRY(draw_token(access, error));
    TL_TRY(resolve(options->host, &at, error));
    int code = listen_at(access, &at, options->port);
    if (code == EADDRINUSE && options->any_port_if_busy) {
        code = listen_at(access, &at, 0);
    }
    if (code) {
        return tl_fail(error, TL_ERROR_IO, "cannot listen on %s, port %u: %s%s", options->host, options->port,
                       strerror(code), code == EADDRINUSE ? "; --port 0 picks a free one" : "");
    }
    access->is_loopback = is_loopback(&at);
    if (gethostname(access->machine, sizeof access->machine - 1)) {
        snprintf(access->machine, sizeof access->machine, "localhost");
    }
    const char *name = is_wildcard(&at) ? access->machine : options->host;
    snprintf(access->url, sizeof access->url,
             strchr(name, ':') ? "http://[%.255s]:%u/?token=%s" : "http://%.255s:%u/?token=%s", name,
             ntohs(*port_of(&at)), access->token);
    return TL_OK;
}

/* Takes the name out of NAME, NAME:PORT, [ADDRESS] or [ADDRESS]:PORT. */
static bool parse_host(const char *host, char name[TL_HOST_NAME_SIZE]) {
    bool bracketed = *host == '[';
    size_t length = strcspn(host + bracketed, bracketed ? "]" : ":");
    const char *rest = host + bracketed + length;
    if (length >= TL_HOST_NAME_SIZE || (bracketed && *rest++ != ']')) {
        return false;
    }
    memcpy(name, host + bracketed, length);
    name[length] = 0;
    return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
}

bool tl_access_allows_host(const tl_access *access, const char *host) {
    char name[TL_HOST_NAME_SIZE];
    if (!host || !parse_host(host, name)) {
        return false;
    }
    address at = {0};
    if (inet_pton(AF_INET, name, &at.v4.sin_addr) == 1) {
        at.any.sa_family = AF_INET;
    } else if (inet_pton(AF_INET6, name, &at.v6.sin6_addr) == 1) {
        at.any.sa_family = AF_INET6;
    }
    if (at.any.sa_family) {
        return !access->is_loopback || is_loopback(&at);
    }
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, access->host) == 0 ||
           (!access->is_loopback && strcasecmp(name, access->machine) == 0);
}

bool tl_access_allows_origin(const char *host, const char *origin) {
    static const char scheme[] = "http://";
    return !origin || (strncmp(origin, scheme, strlen(scheme)) == 0 && strcasecmp(origin + strlen(scheme), host) == 0);
}

bool tl_access_allows_authorization(const tl_access *access, const char *authorization) {
    static const char scheme[] = "Bearer ";
    size_t length = strlen(access->token);
    if (!authorization || strlen(authorization) != strlen(scheme) + length ||
        strncasecmp(authorization, scheme, strlen(scheme)) != 0) {
        return false;
    }
    /* The time taken must not tell how much of a guess was right. */
    volatile unsigned difference = 0;
    for (size_t i = 0; i < length; i++) {
        difference |= (unsigned char)(authorization[strlen(scheme) + i] ^ access->token[i]);
    }
    return difference == 0;
}
