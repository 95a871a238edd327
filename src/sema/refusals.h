/* SystemTap's functions and probe points that spile does not have, and why. */
#pragma once

/* Each gives the reason, or NULL. A point is given as it is printed. */
const char *refusal_of_function(const char *name);
const char *refusal_of_point(const char *point);
