/* What a first page says of one fleet, and what the fleet's page repeats in full. */
#pragma once

#include "report/pages/parts/flags.h"
#include "report/pages/parts/page.h"

void members_draw_banner(Document *document, const Fleet *fleet);

/* Every member's time against the fleet's. */
void members_draw_chart(Document *document, const Fleet *fleet, double plot_height);

/* The first `rows` members. */
void members_draw_table(Document *document, const Fleet *fleet, size_t rows);
