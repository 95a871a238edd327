/* DWARF packages (.dwp), which hold the split units of a program in one file. */
#pragma once

#include <elfutils/libdw.h>

#include "debuginfo/elf/file.h"

/*
 * Gives each skeleton unit of @dwarf, which is in @file, its split unit from the package at @path.
 * Returns false if there is no such file. libdw then goes on to look for .dwo files.
 */
bool package_attach(Dwarf *dwarf, const struct elf_file *file, const char *path);
