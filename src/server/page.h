/* The files of the page. The build generates their definitions: see cmake/parts/55-server.cmake. */
#ifndef TL_SERVER_PAGE_H
#define TL_SERVER_PAGE_H

#include <stddef.h>

typedef struct tl_page_file {
    const char *path;
    const char *content_type;
    const char *bytes;
    size_t size;
} tl_page_file;

/* Ends with a file whose path is NULL. */
extern const tl_page_file tl_page_files[];

/* Why there are none; NULL if there are. */
extern const char *const tl_page_missing;

#endif
