/* A client for a server in the same process, shared by the tests and the fuzzer. */
#ifndef TL_TEST_SERVER_CLIENT_H
#define TL_TEST_SERVER_CLIENT_H

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "server/server.h"

static inline bool tl_client_send(int handle, const char *bytes, size_t length) {
    return !length || send(handle, bytes, length, MSG_NOSIGNAL) == (ssize_t)length;
}

/* Sends `line` ("GET /api/trace") and `body`, with the token. Keeps the start of the answer, and returns its HTTP
 * status; 0 if the server closed the connection without one. */
static inline int tl_client_ask(const tl_server *server, tl_text line, tl_text body, char *answer, size_t size) {
    const char *url = tl_server_url(server);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(strrchr(url, ':') + 1, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    char headers[256];
    snprintf(headers, sizeof headers,
             " HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %s\r\nConnection: close\r\n"
             "Content-Length: %zu\r\n\r\n",
             strchr(url, '=') + 1, body.length);
    size_t kept = 0;
    int handle = socket(AF_INET, SOCK_STREAM, 0);
    if (handle >= 0 && connect(handle, (struct sockaddr *)&address, sizeof address) == 0 &&
        tl_client_send(handle, line.data, line.length) && tl_client_send(handle, headers, strlen(headers)) &&
        tl_client_send(handle, body.data, body.length)) {
        char block[4096];
        for (ssize_t got; (got = recv(handle, block, sizeof block, 0)) > 0;) {
            size_t fitting = TL_MIN((size_t)got, size - 1 - kept);
            memcpy(answer + kept, block, fitting);
            kept += fitting;
        }
    }
    if (handle >= 0) {
        close(handle);
    }
    answer[kept] = 0;
    return kept > strlen("HTTP/1.1 ") ? (int)strtol(answer + strlen("HTTP/1.1 "), NULL, 10) : 0;
}

#endif
