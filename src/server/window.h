/* What the routes of the timeline share: the stretch of time and the lanes that a request asks for. */
#ifndef TL_SERVER_WINDOW_H
#define TL_SERVER_WINDOW_H

#include "base/map.h"
#include "server/request.h"

typedef struct tl_window {
    int64_t from;
    int64_t to;
    int64_t pixels;
    int64_t pixel; /* ns, rounded down */
} tl_window;

tl_status tl_window_read(tl_request *request, tl_window *view);

typedef tl_status (*tl_lane_visitor)(void *context, size_t track, size_t place, const tl_lane *lane);

/* "3,7-9,12:0-39" is every lane of tracks 3, 7, 8 and 9, and the first 40 of track 12. NULL data means every track. */
tl_status tl_visit_lanes(tl_request *request, tl_text list, tl_lane_visitor visit, void *context);

/* The same for the parameter `tracks`. */
tl_status tl_visit_asked_lanes(tl_request *request, tl_lane_visitor visit, void *context);

/* Removes and returns what comes before the first `separator`, or everything. */
tl_text tl_take_until(tl_text *text, char separator);

/* Fails if the answer has grown too large, or could not be written. */
tl_status tl_check_answer_size(tl_request *request);

/* The names that an answer uses, numbered in order of first use. All zero is an empty list. */
typedef struct tl_name_list {
    tl_map places;
    tl_u32_vector names;
} tl_name_list;

tl_status tl_name_list_place(tl_memory *memory, tl_name_list *list, uint32_t name, uint32_t *place);
void tl_name_list_free(tl_name_list *list);

#endif
