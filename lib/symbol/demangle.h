/* C++ and Rust names as people read them. */
#pragma once

enum {
	MAX_NAME_SIZE = 2048
};

/* Returns @name itself if it is not mangled, and otherwise @scratch. Keeps a suffix of "@plt". */
const char *demangle(const char *name, char scratch[MAX_NAME_SIZE]);
