/*
 * Files that are slow to make and safe to lose, under $XDG_CACHE_HOME/spile. A file appears whole
 * or not at all, so runs may overlap. One that is damaged, or that anyone else could have written,
 * counts as absent.
 */
#pragma once

#include "base/base.h"

/* The contents stored under @name with the same @version, to be freed; or NULL. */
void *cache_load(const char *name, u64 version, size_t *size);

/* Stores them if it can, and removes files that have not been used for a month. */
void cache_store(const char *name, u64 version, const void *bytes, size_t size);
