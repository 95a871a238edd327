/* `calls --format html`: one page with a timeline of calls for each thread, and their source. */
#pragma once

#include "path/view/view.h"

void page_print(struct path_view *view);
