/* A fleet's hosts against time. */
#pragma once

#include "report/layout/document.h"
#include "store/analysis/fleet/fleet.h"

/* The fleet has a Course. */
void course_draw(Document *document, const Fleet *fleet);
