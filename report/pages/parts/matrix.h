/* A fleet at a glance. */
#pragma once

#include "report/pages/parts/page.h"

/* Host by host where pairs were measured, within `side` points; otherwise each host's time. */
void matrix_draw(Document *document, const Fleet *fleet, double threshold, double side);
