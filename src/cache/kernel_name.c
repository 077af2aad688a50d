#include "cache/kernel_name.h"

static bool opens(char c) {
    return c == '<' || c == '(' || c == '[' || c == '{';
}

/* The place after the brackets that open at `at`. Between parentheses, < and > may be operators. */
static size_t skip_brackets(tl_text name, size_t at) {
    size_t angles = 0;
    size_t others = 0;
    do {
        char c = name.data[at];
        if (c == '<' || c == '>') {
            angles += others || (c == '>' && name.data[at - 1] == '-') ? 0 : c == '<' ? 1 : (size_t)-1;
        } else if (opens(c)) {
            others++;
        } else if (others && (c == ')' || c == ']' || c == '}')) {
            others--;
        }
        at++;
    } while (at < name.length && (angles || others));
    return at;
}

tl_text tl_short_name(tl_text name) {
    /* Outside brackets, the last word before the parameter list. A list with `::` after it is part of a scope. */
    tl_text word = {name.data, 0};
    bool is_code = false;
    bool word_is_open = true;
    for (size_t at = 0; at < name.length;) {
        char c = name.data[at];
        if (opens(c)) {
            size_t end = skip_brackets(name, at);
            bool is_attached = at > 0 && name.data[at - 1] != ' ';
            is_code |= is_attached && (c == '<' || c == '(');
            if (c == '(' && is_attached && !tl_text_starts_with(tl_text_after(name, end), "::")) {
                break;
            }
            word_is_open = false;
            at = end;
        } else if (c == ' ' || c == '*' || c == '&' || tl_text_starts_with(tl_text_after(name, at), "::")) {
            is_code |= c == ':';
            word_is_open = false;
            at += c == ':' ? 2 : 1;
        } else {
            word = word_is_open ? word : (tl_text){name.data + at, 0};
            word_is_open = true;
            word.length++;
            at++;
        }
    }
    return is_code && word.length ? word : name;
}

bool tl_is_comm_name(tl_text name) {
    return tl_text_find_any_case(name, "nccl") || tl_text_find_any_case(name, "rccl") ||
           tl_text_find_any_case(name, "cross_device_reduce");
}
