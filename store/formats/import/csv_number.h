/* Numbers as spreadsheets write them: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5 and 1.2345E+03. */
#pragma once

#include <stdbool.h>

typedef struct {
    double value;
    /* The decimal mark that the text has or implies, or 0. */
    char mark;
    /* As in 1,234 and 1.234: the mark, which was read as decimal, may group thousands instead. */
    bool doubtful;
    /* As in 8.59E+09: the text has fewer digits than the whole number that it stands for. */
    bool rounded;
} CsvNumber;

/* False for what is no number, which includes "nan" and "inf". Too large a one is infinite. */
bool csv_number_parse(const char *text, CsvNumber *number);
