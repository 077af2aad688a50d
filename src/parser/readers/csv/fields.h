/* Lines, fields and numbers: what finding the header and reading the rows share. */
#ifndef TL_READERS_CSV_FIELDS_H
#define TL_READERS_CSV_FIELDS_H

#include "parser/readers/csv/csv.h"

/* Takes a line off `rest`, and gives it without its end. */
tl_text tl_csv_take_line(tl_csv_dialect dialect, tl_text *rest);

/* Reads the field at `at`. Returns the delimiter or the end that follows it; NULL if the text ends inside quotes. */
const char *tl_csv_take_field(char delimiter, const char *at, const char *end, tl_text *field);

/* Only letters and digits count, in any case. */
bool tl_csv_is_same_name(tl_text a, tl_text b);

/* Up to the first two zero bytes in a row, after which no header is looked for. */
tl_text tl_csv_before_binary(tl_text head);

typedef struct tl_csv_record {
    tl_text fields[TL_CSV_MAX_COLUMNS]; /* without their outer blanks and quotes; inner quotes are still doubled */
    size_t count;                       /* fields past the limit are counted, but not kept */
    size_t filled;                      /* the count without the empty fields at the end */
} tl_csv_record;

/* False if the text ends inside quotes. */
bool tl_csv_split(tl_csv_dialect dialect, tl_text text, tl_csv_record *record);

/* The decimal sign that a number's spelling proves: '.', ',' or, for "12" and "1,234", 0. */
char tl_csv_decimal_sign(tl_text number);

typedef enum tl_csv_reading { TL_CSV_READ, TL_CSV_NO_NUMBER, TL_CSV_ROUNDED, TL_CSV_AMBIGUOUS } tl_csv_reading;

/* `decimal_sign` is the file's, or 0 if that is unknown. The cell is only written if the number is read. */
tl_csv_reading tl_csv_read_number(tl_text text, tl_csv_type type, char decimal_sign, tl_csv_cell *cell);

#endif
